#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/descriptor.hpp"
#include "vcl-wire/config/keyring.hpp"
#include "vcl-wire/protocol/greeting.hpp"
#include "vcl-wire/protocol/orders.hpp"

namespace vcl {

/// A daemon's event loop. It accepts connections, and passes on those that prove a key.
/// Everything happens on the thread that calls `run`.
class Acceptor {
 public:
  class Handler {
   public:
    virtual ~Handler() = default;

    /// The keys that may prove `claim`, which is not yet trusted. None for an unknown session.
    virtual std::vector<NamedKey> keys_for(const Claim& claim) = 0;

    /// What a proven caller is told.
    virtual Welcome welcome(const Admission& admission) = 0;

    /// Follows the Welcome of Role::order.
    virtual Receipt obey(const Admission& admission, const Order& order) = 0;

    /// Follows any other Welcome that was no refusal. `socket` is empty if the caller has already
    /// gone.
    virtual void admit(const Admission& admission, Descriptor socket) = 0;
  };

  explicit Acceptor(Handler& handler);
  ~Acceptor();

  /// Returns the address with the port that was really taken. Throws ConfigError.
  Endpoint listen(const Endpoint& address);

  /// The same for a port with no handshake: `accepted` gets every connection.
  Endpoint listen_openly(const Endpoint& address, std::function<void(Descriptor)> accepted);

  /// The name of the abstract socket on which it listens too.
  [[nodiscard]] const std::string& local_socket() const;

  /// Calls `ready` whenever `descriptor` can be read, until it returns false.
  void watch(int descriptor, std::function<bool()> ready);

  void after(std::chrono::milliseconds delay, std::function<void()> action);

  void run();
  void stop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace vcl

#pragma once

#include <filesystem>

#include "vcl-daemon/driver/build_cache.hpp"
#include "vcl-daemon/listener/confinement.hpp"
#include "vcl-daemon/worker/objects.hpp"
#include "vcl-wire/config/settings.hpp"

namespace vcl::daemon {

/// Answers the client's Questions, in order and away from the thread that reads them.
class Questions {
 public:
  Questions(Objects& objects, Channel& client, const WorkerFolders& place)
      : objects_(objects),
        client_(client),
        clears_memory_(place.has_other_users),
        folder_(place.headers),
        cache_(place.builds, place.builds.empty() ? 0 : settings().cache_size) {}

  /// Finds the objects that it names at once, since a Release may follow. Throws ProtocolError.
  /// `check`, unless it is empty, runs first, and may throw the answer's error.
  void ask(Question question, Job check);

 private:
  using Content = decltype(Answer::content);
  using Answerer = std::function<Content()>;

  /// questions.cpp specialises it for each subject.
  template <class Subject>
  Answerer answerer(Subject&);

  template <class Subject>
  Answerer ask_program(ProgramId id, Subject& question);

  Objects& objects_;
  Channel& client_;
  const bool clears_memory_;
  const std::filesystem::path folder_;
  const BuildCache cache_;
  JobQueue jobs_{1};
};

}  // namespace vcl::daemon

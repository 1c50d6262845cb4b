#pragma once

#include "vcl-icd/objects/binary.hpp"
#include "vcl-icd/objects/executable.hpp"

namespace vcl::icd {

class Program final : public ApiObject<Program, cl_program, CL_INVALID_PROGRAM> {
 public:
  /// The program on one device.
  struct Target {
    std::shared_ptr<Device> device;
    Binary given;  ///< if it was made from binaries
    /// Drivers like its own are known to take `given` for an executable, so it was not loaded.
    bool is_vouched_for = false;
    cl_build_status status = CL_BUILD_NONE;
    cl_int error = CL_SUCCESS;  ///< of the last build
    std::string options;
    std::string log;
    std::shared_ptr<Executable> executable;

    [[nodiscard]] cl_program_binary_type binary_type() const {
      if (executable) return executable->built.binary_type;
      return is_vouched_for ? CL_PROGRAM_BINARY_TYPE_EXECUTABLE : CL_PROGRAM_BINARY_TYPE_NONE;
    }
    [[nodiscard]] bool runnable() const {
      return status == CL_BUILD_SUCCESS && binary_type() == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    }
  };

  /// `content` is the source, the IL or the names of built-in kernels.
  Program(Context& context, const DeviceList& devices, Build::Input input, std::string content);

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] Build::Input input() const { return input_; }
  [[nodiscard]] const std::string& content() const { return content_; }
  std::vector<Target>& targets() { return targets_; }

  /// Throws CL_INVALID_DEVICE.
  Target& target(const Device& device);

  struct Request {
    Build::Stage stage{};
    std::vector<Target*> targets;
    std::string options;
    std::vector<NamedText> headers;
    std::vector<Program*> objects;
    Job ended;  ///< runs under the lock, when all have answered
  };

  /// Asks all the nodes at once, and does not wait.
  void start(Request request);

  /// Has the drivers check the targets' binaries, but for those that they have made or taken
  /// before. It blocks, and leaves the outcomes in the targets.
  void load(const std::vector<Target*>& targets);

  [[nodiscard]] bool building() const { return unanswered_ > 0; }

  /// Blocks while it is building.
  void settle();

  /// The kernels that every runnable target has. Throws CL_INVALID_PROGRAM_EXECUTABLE if none is.
  std::vector<std::string> kernel_names();

  /// For each target. It may block, once for all nodes.
  std::vector<std::string> binaries();

  std::vector<SpecializationConstant> constants;
  std::size_t kernels = 0;  ///< living Kernel objects

  /// We always know the arguments, but a program whose options did not ask for them is not told.
  /// One that gave no options at all is, as on PoCL.
  bool hides_argument_info = false;

 private:
  Build prepare(const Request& request) const;
  void start_on(Target& target, const Request& request, const Build& build,
                const std::shared_ptr<ProgramAnalysis>& analysis, const Job& answered) const;
  /// Null where none is of use.
  std::shared_ptr<ProgramAnalysis> analysis_for(const Target& target, const Request& request,
                                                const Build& build) const;

  const std::shared_ptr<Context> context_;
  const Build::Input input_;
  const std::string content_;
  std::vector<Target> targets_;
  std::size_t unanswered_ = 0;
};

}  // namespace vcl::icd

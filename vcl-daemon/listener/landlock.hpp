#pragma once

#include <string>
#include <vector>

namespace vcl::daemon {

/// Whether the kernel has a version of Landlock that lets drivers rename their files: Linux 5.19.
bool has_landlock();

/// From now on this thread and all that it starts can neither read nor change `paths`, which are
/// absolute and hold no links, nor trace another process or, since Linux 6.12, signal one.
/// Landlock has only rules that allow, so the folders above `paths` keep what they hold now, but
/// nothing that is new in them can be used.
void shut_out_of(const std::vector<std::string>& paths);

}  // namespace vcl::daemon

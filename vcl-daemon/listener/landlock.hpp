#pragma once

#include <string>
#include <vector>

namespace vcl::daemon {

/// Whether the kernel has a version of Landlock that lets drivers rename their files: Linux 5.19.
bool has_landlock();

/// From now on this thread and all that it starts can read all but `hidden`, write only to devices,
/// and do anything in the folders `own`. They cannot trace another process or, since Linux 6.12,
/// signal one. Paths are absolute and hold no links.
///
/// Landlock has only rules that allow. So the folders above `hidden` cannot be listed, and what is
/// new in them cannot be read.
void restrict_files(const std::vector<std::string>& hidden, const std::vector<std::string>& own);

}  // namespace vcl::daemon

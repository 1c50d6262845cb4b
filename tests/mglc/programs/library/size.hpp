// Has no directive, and is found only beside the header that includes it.
#pragma once

inline constexpr int length = 4;

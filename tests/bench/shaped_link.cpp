// A link with delay, which the kernel's shapers cannot add everywhere.
//
//   bench-link HOST:PORT MILLISECONDS BYTES_PER_SECOND SHARE_OF_ONE_CONNECTION
//
// Prints the address to dial, and relays to HOST:PORT with that round trip until its input ends.
#include <iostream>
#include <limits>
#include <string>

#include "tests/support/link.hpp"

int main(int argc, char** argv) try {
  if (argc != 5)
    throw std::invalid_argument("expected HOST:PORT MILLISECONDS BYTES_PER_SECOND SHARE");
  const std::chrono::duration<double, std::milli> round_trip(std::stod(argv[2]));
  vcl::test::Link link({duration_cast<std::chrono::nanoseconds>(round_trip / 2), std::stod(argv[3]),
                        std::stod(argv[4])});
  link.forward_to(vcl::parse_endpoint(argv[1]));
  std::cout << to_string(link.endpoint()) << '\n' << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench-link: " << error.what() << '\n';
  return 1;
}

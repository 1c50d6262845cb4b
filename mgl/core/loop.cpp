#include "mgl/core/loop.hpp"

#include <type_traits>

#include "mgl/core/numbers.hpp"

namespace MGL::detail {

bool Loop::Exit::is_taken(std::string_view bytes) const {
  std::partial_ordering order = std::partial_ordering::unordered;
  with_number_type(value.type, [&]<class T>(T /*zero*/) {
    order = number_at<T>(bytes.data()) <=> number_at<T>(value.bytes.data());
  });
  const std::array answers{std::is_eq(order),   std::is_neq(order), std::is_lt(order),
                           std::is_lteq(order), std::is_gt(order),  std::is_gteq(order)};
  return answers.at(comparison);
}

const Use& use_at(const Work& work, Loop::Place place) {
  const Use* found = nullptr;
  std::size_t index = 0;
  work.stages[place.stage].for_each_use([&](const Use& use) {
    if (index++ == place.use) found = &use;
  });
  return *found;
}

// Follows cl_arg_step_vcl's formula, so that results are identical with and without sequences.
std::string value_in_iteration(const ValueArgument& value, std::uint64_t iteration) {
  std::string bytes;
  with_number_type(value.type, [&]<class T>(T /*zero*/) {
    using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
    const auto wide_at = [&](std::size_t at) -> Wide { return +number_at<T>(&value.bytes[at]); };
    const auto result =
        static_cast<T>(wide_at(0) + (static_cast<Wide>(iteration) * wide_at(sizeof(T))));
    bytes = BytesOf<T>({&result, 1});
  });
  return bytes;
}

}  // namespace MGL::detail

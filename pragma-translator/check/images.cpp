// `image(data, width, height)`: data that the kernel takes as an image.
#include "pragma-translator/check/rules.hpp"

#include <algorithm>
#include <span>

namespace mglc {

void bind_images(Launch& launch, Diagnostics& diagnostics) {
  for (const Clause& clause : launch.task->clauses) {
    if (clause.kind != ClauseKind::image) continue;
    const Expression& data = clause.items.front().expression;
    Datum* datum = find_datum(launch, data);
    const auto sizes = std::span(clause.items).subspan(1);
    if (datum == nullptr || datum->parameters.size() != 1 || datum->image != nullptr ||
        datum->parameters.front()->image_dimensions != std::ssize(sizes) || sizes.empty()) {
      diagnostics.error(clause.span, "'{}' is not one image of this task with {} dimensions",
                        data.code, sizes.size());
      return;
    }
    datum->image = &clause;
    for (const Item& size : sizes) check_count(size.expression, "an image's size", 1, diagnostics);
  }
  for (const Datum& datum : launch.data) {
    if (std::ranges::none_of(datum.parameters, &Parameter::image_dimensions)) continue;
    const Expression& data = datum.item->expression;
    if (datum.image == nullptr) {
      diagnostics.error(data.span,
                        "the image '{0}' needs its sizes, as in 'image({0}, width, height)'",
                        data.code);
    } else if (data.type.form == HostType::Form::pointer && datum.item->sections.empty()) {
      diagnostics.error(data.span, "a pointer to an image needs a section in a data clause");
    }
  }
}

}  // namespace mglc

// The rules that a directive must keep, by family.
#pragma once

#include "pragma-translator/check/plan.hpp"

#include <string_view>

namespace mglc {

/// `what` is what the expression is, for the message: "a section's length".
void check_count(const Expression& count, std::string_view what, std::int64_t least,
                 Diagnostics& diagnostics);

/// An item names plain data, and its sections lie inside it.
void check_item(const Item& item, Diagnostics& diagnostics);

/// What a reduction names can be written, and has a length.
void check_reduced(const Item& item, Diagnostics& diagnostics);

/// `global`, `local`, `parts`, `along` and `border` are sizes, and agree.
void check_dimensions(const Task& task, Diagnostics& diagnostics);

/// Fills in the launch's data from its clauses.
void collect_data(Launch& launch, Diagnostics& diagnostics);

/// The datum that an argument or an item of `scatter` or `halo` stands for, or null.
Datum* find_datum(Launch& launch, const Expression& expression);

/// Whether the expression points to the item's first element.
bool starts_at(const Expression& expression, const Item& item);

/// Gives each buffer parameter its datum, and compares every argument with its parameter.
void bind_arguments(Launch& launch, Diagnostics& diagnostics);

/// Gives each image its sizes.
void bind_images(Launch& launch, Diagnostics& diagnostics);

/// Marks the data that `scatter` and `halo` name.
void bind_scatter(Launch& launch, Diagnostics& diagnostics);

}  // namespace mglc

// Ready scatter handlers: runs of a vector, stripes and blocks of a matrix, and whole copies.
#pragma once

#include <mgl/argument.hpp>
#include <mgl/export.hpp>
#include <mgl/kernel.hpp>
#include <mgl/scatter_handler.hpp>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace MGL {

namespace detail {
class Tiles;
}  // namespace detail

/// Whether MGL may cut a matrix anew when a task runs, to suit the speeds of the devices.
enum Sizing : int {
  /// SIZE_FREELY, unless the Tiling names its `parts`, several `columns` or a `grid`; then
  /// SIZE_EVENLY.
  SIZE_AUTOMATICALLY,
  SIZE_EVENLY,    ///< Never. A faster device may get more of the parts.
  SIZE_BY_SPEED,  ///< It sizes the parts by speed, and uses as many devices as there are parts.
  SIZE_FREELY     ///< It also leaves out devices that would not pay for their transfers.
};

/// A row-major matrix, a vector or a volume, and how to cut it. All lengths are in elements.
///
/// The parts divide the matrix less its border, at first evenly. A part's buffer, its *tile*,
/// is its share widened by the halo and cut off at the matrix's edges. To the kernel a tile is a
/// small matrix of the same kind: it is launched over the tile less the border, with x as
/// dimension 0, and only the part's own share of what it writes is kept.
struct Tiling {
  std::size_t width = 0;
  std::size_t height = 1;
  std::size_t element_size = 0;  ///< In bytes.
  /// How many parts at most; those that would be empty are left out. Zero means one for each
  /// device, or as many more as it takes for the tiles to fit them.
  int parts = 0;
  /// How far from its own element a work-item reads. Corners are included.
  std::size_t halo = 0;
  /// The width of a frame that is read but has no work-items and is never written. It is 1 for a
  /// kernel that works on element `get_global_id(d) + 1`.
  std::size_t border = 0;
  /// Makes halos this many times wider, so that they last that many steps. See AtStep().
  int exchange_every = 1;
  /// From row to row in the whole buffer; zero means `width`. Tiles of full width keep it.
  std::size_t pitch = 0;
  /// A tile's rows are padded to a multiple of this.
  std::size_t row_alignment = 1;
  /// Shares are multiples of these in x and y, but for the last, which takes what is left.
  std::array<std::size_t, 2> multiple{1, 1};
  /// For ImageScatter: how many blocks lie side by side. Zero chooses the shortest boundaries.
  int columns = 0;
  /// Turns the size of the area to compute into a launch, for a kernel that has a work-group size,
  /// takes rows as dimension 0 or does several elements in each work-item.
  std::function<Grid(std::size_t width, std::size_t height)> grid{};
  /// Blocks of unequal sizes are stripes. To cut anew MGL calls `grid` again, later and from any
  /// thread, so that must own what it captures and must not call MGL.
  Sizing sizing = SIZE_AUTOMATICALLY;
  std::size_t depth = 1;  ///< For VolumeScatter: the number of planes.
  /// Along these of x, y and z the data is a ring. It has no frame there: every element is in some
  /// share, and a tile's halo and border go on at the other end.
  std::array<bool, 3> periodic{};
};

/// One part's place in the data, in elements, along x, y and z.
struct Tile {
  std::array<std::size_t, 3> origin{};        ///< Of its buffer's first element.
  std::array<std::size_t, 3> size{1, 1, 1};   ///< Of its buffer, with halo and border.
  std::array<std::size_t, 3> share_origin{};  ///< Of what it writes.
  std::array<std::size_t, 3> share_size{1, 1, 1};
  std::size_t pitch = 0;  ///< From row to row in its buffer.
};

/// What LinearScatter, StripeScatter, ImageScatter and VolumeScatter have in common. Each of them
/// can be stored as one. A Tiling that makes no sense throws ERROR_SCATTER.
///
/// Origin(), Size() and Pitch() follow when MGL cuts the matrix anew. What a program has learned
/// from Index() or a Get method would not, so the first call of one fixes the even cut for good.
class MGL_API TiledScatter : public ScatterHandler {
 public:
  /// Where a part lies.
  [[nodiscard]] const Tile& GetTile(int sub_task) const;

  /// An integer argument: where the part's buffer starts in the matrix, along x (0), y (1) or z
  /// (2). Adding it to a position in the tile gives the global position, modulo the length of a
  /// ring.
  [[nodiscard]] TypedArgument<std::size_t> Origin(int dimension = 0) const;
  /// An integer argument: the width (0), height (1) or depth (2) of the part's buffer.
  [[nodiscard]] TypedArgument<std::size_t> Size(int dimension = 0) const;
  /// An integer argument: the elements from row to row in the part's buffer.
  [[nodiscard]] TypedArgument<std::size_t> Pitch() const;
  /// An integer argument: the part's number.
  [[nodiscard]] TypedArgument<std::size_t> Index() const;

  /// The handler for step `step`, counted from 0, of a stencil with Tiling::exchange_every. Give it
  /// for both source and target. Boundaries then travel only once in that many steps.
  [[nodiscard]] TiledScatter AtStep(std::size_t step) const;

  [[nodiscard]] int GetNumSubTasks() const override;
  [[nodiscard]] std::size_t GetSubTaskSize(int sub_task) const override;
  [[nodiscard]] Grid GetSubTaskGlobalDim(int sub_task) const override;
  [[nodiscard]] Segment GetReadSegment(int sub_task) const override;
  [[nodiscard]] Segment GetWriteSegment(int sub_task) const override;
  [[nodiscard]] int GetNumBoundaries(int sub_task) const override;
  [[nodiscard]] Boundary GetBoundary(int sub_task, int index) const override;
  [[nodiscard]] std::optional<Overlap> GetOverlap(int sub_task) const override;

 protected:
  enum class Cut : unsigned char { runs, stripes, blocks, slabs };

  TiledScatter(Tiling tiling, Cut cut);

 private:
  friend struct detail::Internals;

  std::shared_ptr<const detail::Tiles> tiles_;
  std::size_t step_ = 0;
};

/// Cuts a vector into runs. Launches have one dimension.
class LinearScatter : public TiledScatter {
 public:
  /// Cuts `tiling.width` elements; the height must be 1.
  explicit LinearScatter(Tiling tiling) : TiledScatter(std::move(tiling), Cut::runs) {}

  /// Cuts `count` elements. The parameters are those of Tiling.
  LinearScatter(std::size_t count, std::size_t element_size, int parts = 0, std::size_t halo = 0,
                std::size_t border = 0)
      : LinearScatter(Tiling{count, 1, element_size, parts, halo, border}) {}
};

/// Cuts a matrix into stripes of whole rows.
class StripeScatter : public TiledScatter {
 public:
  /// Cuts as `tiling` says.
  explicit StripeScatter(Tiling tiling) : TiledScatter(std::move(tiling), Cut::stripes) {}

  /// The parameters are those of Tiling.
  StripeScatter(std::size_t width, std::size_t height, std::size_t element_size, int parts = 0,
                std::size_t halo = 0, std::size_t border = 0)
      : StripeScatter(Tiling{width, height, element_size, parts, halo, border}) {}
};

/// Cuts a matrix into blocks, numbered row by row. A block has up to eight boundaries: edges and
/// corners. Its rows are shorter than the matrix's, so a kernel that takes the row length as an
/// argument must be given Pitch().
class ImageScatter : public TiledScatter {
 public:
  /// Cuts as `tiling` says.
  explicit ImageScatter(Tiling tiling) : TiledScatter(std::move(tiling), Cut::blocks) {}

  /// The parameters are those of Tiling.
  ImageScatter(std::size_t width, std::size_t height, std::size_t element_size, int parts = 0,
               std::size_t halo = 0, std::size_t border = 0)
      : ImageScatter(Tiling{width, height, element_size, parts, halo, border}) {}
};

/// Cuts a volume into slabs of whole planes, and along y too if `columns` is over 1. Launches have
/// three dimensions, and `multiple` is for y and z. Rows stay whole, so a kernel that is periodic
/// along x wraps that index itself. There can be no `grid` or `row_alignment`.
class VolumeScatter : public TiledScatter {
 public:
  /// Cuts as `tiling` says.
  explicit VolumeScatter(Tiling tiling) : TiledScatter(std::move(tiling), Cut::slabs) {}
};

/// Gives every part the same bytes, as a table of constants needs.
class ReplicatedScatter : public ScatterHandler {
 public:
  /// The first `bytes` of the buffer, for `parts` parts or, with zero, for any number.
  explicit ReplicatedScatter(std::size_t bytes, int parts = 0)
      : ScatterHandler(parts), all_{.size = bytes} {}

  [[nodiscard]] std::size_t GetSubTaskSize(int /*sub_task*/) const override { return all_.size; }
  [[nodiscard]] Grid GetSubTaskGlobalDim(int /*sub_task*/) const override { return {}; }
  [[nodiscard]] Segment GetReadSegment(int /*sub_task*/) const override { return all_; }
  [[nodiscard]] Segment GetWriteSegment(int /*sub_task*/) const override { return all_; }

 private:
  Segment all_;
};

}  // namespace MGL

#include "vcl-icd/objects/extensions.hpp"

#include <algorithm>
#include <array>

#include "common/text.hpp"

namespace vcl::icd {
namespace {

/// They change only the kernel language, or the options of a build. A * stands for any ending.
constexpr std::string_view of_the_language = R"(
    cl_khr_3d_image_writes cl_khr_async_work_group_copy_fence cl_khr_byte_addressable_store
    cl_khr_expect_assume cl_khr_extended_async_copies cl_khr_extended_bit_ops
    cl_khr_global_int32_* cl_khr_int64_* cl_khr_local_int32_* cl_khr_select_fprounding_mode
    cl_khr_spirv_* cl_khr_srgb_image_writes cl_khr_subgroup* cl_khr_work_group_uniform_arithmetic
    cles_khr_int64
    cl_amd_assembly_program cl_amd_fp64 cl_amd_media_ops* cl_amd_popcnt cl_amd_predefined_macros
    cl_amd_printf cl_amd_vec3
    cl_arm_integer_dot_product_* cl_arm_matrix_multiply cl_arm_non_uniform_work_group_size
    cl_arm_thread_limit_hint
    cl_img_bitwise_ops cl_img_matrix_multiply cl_img_swap_ops
    cl_intel_bfloat16* cl_intel_devicelib_assert cl_intel_dot_accumulate cl_intel_global_float_atomics
    cl_intel_media_block_io cl_intel_printf cl_intel_sigmoid cl_intel_spirv_*
    cl_intel_split_work_group_barrier cl_intel_subgroup* cl_intel_vec_len_hint
    cl_nv_compiler_options cl_nv_copy_opts cl_nv_kernel_attribute cl_nv_pragma_unroll)";

/// They add queries too, which a node answers when it describes its devices.
constexpr std::string_view with_queries = R"(
    cl_khr_device_uuid cl_khr_extended_versioning cl_khr_fp16 cl_khr_fp64 cl_khr_integer_dot_product
    cl_khr_kernel_clock cl_khr_pci_bus_info cl_khr_spir cl_ext_cxx_for_opencl cl_ext_float_atomics
    cl_amd_device_attribute_query cl_arm_core_id cl_intel_device_attribute_query
    cl_intel_device_side_avc_motion_estimation cl_intel_required_subgroup_size
    cl_nv_device_attribute_query)";

/// The platform has code for them.
constexpr std::string_view implemented = R"(
    cl_khr_create_command_queue cl_khr_depth_images cl_khr_il_program cl_khr_image2d_from_buffer
    cl_khr_suggested_local_work_size cl_intel_device_partition_by_names)";

}  // namespace

bool is_forwarded(std::string_view extension) {
  const auto matches = [&](std::string_view pattern) {
    return pattern.ends_with('*') ? extension.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : extension == pattern;
  };
  return std::ranges::any_of(std::array{of_the_language, with_queries, implemented},
                             [&](std::string_view list) {
                               return std::ranges::any_of(text::split(list, " \n"), matches);
                             });
}

std::span<const cl_name_version> platform_extensions() {
  static constexpr std::array<cl_name_version, 8> extensions{{
      {CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_node_info"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_node_state"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_sharing"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_arg_access"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_sequence"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_trace"},
      {CL_MAKE_VERSION(0, 9, 8), "cl_khr_command_buffer"},
  }};
  return extensions;
}

std::string names_of(std::span<const cl_name_version> list) {
  return text::join(list, " ", &cl_name_version::name);
}

}  // namespace vcl::icd

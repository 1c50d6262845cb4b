#include "vcl-icd/objects/sampler.hpp"

#include "vcl-icd/api/entry.hpp"

namespace vcl::icd {
namespace {

cl_sampler make_sampler(Context& context, SamplerState state,
                        std::vector<cl_sampler_properties> given) {
  require(state.normalized <= CL_TRUE && state.addressing >= CL_ADDRESS_NONE &&
              state.addressing <= CL_ADDRESS_MIRRORED_REPEAT &&
              (state.filter == CL_FILTER_NEAREST || state.filter == CL_FILTER_LINEAR),
          CL_INVALID_VALUE);
  require(context.any_device(std::mem_fn(&Device::supports_images)), CL_INVALID_OPERATION);
  return Sampler::create(context, state, std::move(given)).handle();
}

cl_sampler create_sampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
                          cl_filter_mode filter) {
  return make_sampler(Context::from(context), {normalized, addressing, filter}, {});
}

cl_sampler create_sampler_with_properties(cl_context handle, const cl_sampler_properties* list) {
  Context& context = Context::from(handle);
  SamplerState state;
  auto given = read_properties(list, CL_INVALID_VALUE, [&](auto name, auto value) {
    cl_uint* field = name == CL_SAMPLER_NORMALIZED_COORDS ? &state.normalized
                     : name == CL_SAMPLER_ADDRESSING_MODE ? &state.addressing
                     : name == CL_SAMPLER_FILTER_MODE     ? &state.filter
                                                          : nullptr;
    require(field != nullptr && value <= CL_UINT_MAX, CL_INVALID_VALUE);
    *field = static_cast<cl_uint>(value);
  });
  return make_sampler(context, state, std::move(given));
}

Info get_sampler_info(cl_sampler handle, cl_sampler_info name) {
  const Sampler& sampler = Sampler::from(handle);
  switch (name) {
    case CL_SAMPLER_REFERENCE_COUNT:
      return sampler.references();
    case CL_SAMPLER_CONTEXT:
      return sampler.context->handle();
    case CL_SAMPLER_NORMALIZED_COORDS:
      return sampler.state.normalized;
    case CL_SAMPLER_ADDRESSING_MODE:
      return sampler.state.addressing;
    case CL_SAMPLER_FILTER_MODE:
      return sampler.state.filter;
    case CL_SAMPLER_PROPERTIES:
      return sampler.properties;
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

}  // namespace

void add_sampler_calls(cl_icd_dispatch& table) {
  table.clCreateSampler = entry<create_sampler>;
  table.clCreateSamplerWithProperties = entry<create_sampler_with_properties>;
  table.clRetainSampler = entry<retain<Sampler>>;
  table.clReleaseSampler = entry<release<Sampler>>;
  table.clGetSamplerInfo = entry<get_sampler_info>;
}

}  // namespace vcl::icd

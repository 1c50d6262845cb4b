#pragma once

#include "vcl-icd/objects/context.hpp"

namespace vcl::icd {

/// It travels by value, as a kernel's argument.
class Sampler final : public ApiObject<Sampler, cl_sampler, CL_INVALID_SAMPLER> {
 public:
  Sampler(Context& owner, SamplerState chosen, std::vector<cl_sampler_properties> given)
      : context(owner.share()), state(chosen), properties(std::move(given)) {}

  const std::shared_ptr<Context> context;
  const SamplerState state;
  const std::vector<cl_sampler_properties> properties;
};

}  // namespace vcl::icd

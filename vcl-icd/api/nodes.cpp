// The functions of cl_vcl_node_state and cl_vcl_sharing.
#include <CL/cl_vcl.h>

#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/objects/context.hpp"
#include "vcl-icd/objects/lease.hpp"
#include "vcl-icd/objects/platform.hpp"

namespace vcl::icd {
namespace {

void set_node_callback(cl_context handle, void(CL_CALLBACK* notify)(cl_context, void*),
                       void* user_data) {
  Context& context = Context::from(handle);
  require(notify != nullptr || user_data == nullptr, CL_INVALID_VALUE);
  context.on_node_change(notify != nullptr ? Job([=] { notify(handle, user_data); }) : nullptr);
}

void find_more_nodes(cl_platform_id platform, cl_uint* count) {
  Platform::from(platform);
  const std::size_t found = Cluster::get().find_more();
  if (count != nullptr) *count = static_cast<cl_uint>(found);
}

void add_context_devices(cl_context handle, cl_uint count, const cl_device_id* devices) {
  const std::shared_ptr<Context> context = Context::from(handle).share();
  context->add(distinct_devices(required_list(count, devices)));
}

void leave_node(cl_context handle, cl_device_id device) {
  const std::shared_ptr<Context> context = Context::from(handle).share();
  context->leave_node_of(context->device(device));
}

void set_share_weight(cl_platform_id platform, cl_uint weight) {
  Platform::from(platform);
  require(weight >= 1 && weight <= ClientFacts::max_weight, CL_INVALID_VALUE);
  own_facts().weight = weight;
  for (const auto& node : Cluster::get().nodes()) {
    if (node->connected()) node->link->tell_facts();
  }
}

void acquire_device_leases(cl_uint count, const cl_device_id* handles, cl_uint timeout) {
  static_assert(CL_WAIT_FOR_EVER_VCL == Lease::for_ever);
  const DeviceList devices = real_devices(distinct_devices(required_list(count, handles)));
  std::vector<std::shared_ptr<DeviceLease>> leases;
  try {
    leases = acquire_leases(devices, timeout);
  } catch (const LeaseRefused& refusal) {
    log::error("{}", refusal.what());
    throw;
  }
  for (std::size_t i = 0; i < devices.size(); ++i) devices[i]->acquired.push_back(leases[i]);
}

void release_device_leases(cl_uint count, const cl_device_id* handles) {
  const DeviceList devices = real_devices(distinct_devices(required_list(count, handles)));
  for (const auto& device : devices) require(!device->acquired.empty(), CL_INVALID_OPERATION);
  for (const auto& device : devices) device->acquired.pop_back();
}

}  // namespace

void add_node_calls(Extensions& calls) {
  calls.add<clSetNodeCallbackVCL_fn>("clSetNodeCallbackVCL", entry<set_node_callback>);
  calls.add<clFindNodesVCL_fn>("clFindNodesVCL", entry<find_more_nodes>);
  calls.add<clAddContextDevicesVCL_fn>("clAddContextDevicesVCL", entry<add_context_devices>);
  calls.add<clLeaveNodeVCL_fn>("clLeaveNodeVCL", entry<leave_node>);
  calls.add<clSetShareWeightVCL_fn>("clSetShareWeightVCL", entry<set_share_weight>);
  calls.add<clAcquireLeasesVCL_fn>("clAcquireLeasesVCL", entry<acquire_device_leases>);
  calls.add<clReleaseLeasesVCL_fn>("clReleaseLeasesVCL", entry<release_device_leases>);
}

}  // namespace vcl::icd

// Which devices a node serves, what it knows of them, and how they are named.
#include "tests/lab/support.hpp"

namespace vcl::test {
namespace {

/// Three GPUs, on the buses 1 to 3.
NodeSpec three_devices(std::vector<std::string> arguments, const Environment& more = {}) {
  NodeSpec node =
      gpu_node(merged({{"PACED_NS_PER_ITEM", "1,2,3"}, {"PACED_QUIRKS", std::nullopt}}, more));
  node.arguments = std::move(arguments);
  return node;
}

std::string buses_served(const Cluster& cluster, std::size_t node) {
  std::string buses;
  const json status = node_status(cluster, node);
  for (const json& device : status["devices"])
    buses += device["pci_address"].get<std::string>().at(6);
  return buses;
}

TEST(ServedDevices, AreThoseThatTheFlagsOrTheSettingsChoose) {
  const Scratch scratch;
  const std::string file = scratch.write("settings.toml", "\uFEFFWithhold-Devices = [0]\r\n");
  Cluster cluster(
      {.nodes = {three_devices({"--withhold-devices", "00000000:02:00.0"}),
                 three_devices({"--serve-devices", " 2, 0"}),
                 three_devices({"--serve-devices", "GPU", "--withhold-devices", "03:00.0",
                                "--withhold-devices=0"}),
                 three_devices({}, {{"VCL_SETTINGS_FILE", file}}),
                 three_devices({"--serve-devices", "nvidia", "--withhold-devices", "Quadro"})}});
  cluster.allow_in_log("'Quadro' names no device to withhold");
  for (std::size_t node = 0; const char* buses : {"13", "13", "2", "23", "123"}) {
    EXPECT_EQ(buses_served(cluster, node++), buses);
  }
  EXPECT_THAT(cluster.node(4).log(), HasSubstr("'Quadro' names no device"));

  // Workers that start after the file is damaged keep to the same choice.
  scratch.write("settings.toml", "withhold_devices = [0");
  reread_keys(cluster.node(3));
  EXPECT_THAT(run(client(cluster, "count")).out, testing::StartsWith("10 devices"));
  EXPECT_EQ(buses_served(cluster, 3), "23");
}

TEST(ServedDevices, AreListedWithWhatNamesThem) {
  const Scratch scratch;
  const Environment drivers =
      merged(driver_environment({paced_driver()}, scratch), three_devices({}).environment);
  const Outcome listed =
      run({{build_path("bin/vcld"), "--list-devices", "--withhold-devices", "1"}, drivers});
  ASSERT_EQ(lines_of(listed.out).size(), 3U) << listed;
  EXPECT_THAT(lines_of(listed.out)[1],
              testing::MatchesRegex("1 +withheld +gpu +0000:02:00.0 +paced GPU.*"));
  EXPECT_THAT(run({{build_path("bin/vcld"), "--serve-devices", " "}, drivers}).err,
              HasSubstr("--serve-devices: the list is empty"));
}

TEST(Nvml, GivesEachGpusTemperatureAndFreeMemoryOnceItStarts) {
  const Sensors sensors;
  const Scratch scratch;
  const Cluster cluster(
      {.nodes = {three_devices(
           sensors.arguments({"--max-temperature", "80"}),
           {{"LD_LIBRARY_PATH", build_path("tests/fake-nvml")}, {"FAKE_NVML", scratch / "gpu"}})}});
  EXPECT_EQ(node_status(cluster)["devices"][0]["temperature"], nullptr);

  scratch.write("gpu", "91 3221225472");
  ASSERT_TRUE(eventually([&] { return node_status(cluster)["state"] == "overheated"; }));
  const json status = node_status(cluster);
  EXPECT_EQ(status["temperature"], 91);
  EXPECT_EQ(status["devices"][0]["memory"]["free"], 3221225472);
  EXPECT_EQ(status["devices"][1]["temperature"], 30);
  EXPECT_EQ(status["devices"][2]["temperature"], nullptr);
  EXPECT_THAT(run(vcl_command(cluster, {"status"})).out, testing::ContainsRegex("3.0G +91C"));
}

TEST(DeviceNames, TellTwinsApartUnderTheSetting) {
  Cluster cluster(plain(2, {.environment = {{"POCL_DEVICES", "pthread pthread"}}}));
  const auto names = [&](const char* setting) {
    return lines_of(run(client(cluster, "names", {{"VCL_NODE_IN_NAMES", setting}})).out);
  };
  const std::string name = names("false").at(0);
  EXPECT_THAT(names("false"), testing::Each(name));
  const auto at = [&](std::size_t node, const char* number) {
    return name + " [" + name_of(cluster, node) + " #" + number + "]";
  };
  EXPECT_THAT(names("true"), testing::ElementsAre(at(0, "0"), at(0, "1"), at(1, "0"), at(1, "1")));
}

TEST(NoNodes, IsSaidOnceWhereVclIsTheOnlyPlatformAndOtherwiseNever) {
  const Scratch scratch;
  const auto complaints = [&](const std::vector<std::string>& drivers) {
    return lines_of(
        run({{build_path("tests/bin/icd-client"), "names"}, driver_environment(drivers, scratch)})
            .err);
  };
  EXPECT_THAT(complaints({build_path("lib/libvcl.so")}),
              testing::ElementsAre(HasSubstr("no nodes are configured: set VCL_NODES=")));
  EXPECT_THAT(complaints({build_path("lib/libvcl.so"), pocl()}), testing::IsEmpty());
}

}  // namespace
}  // namespace vcl::test

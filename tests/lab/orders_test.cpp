// What the main key can make a node do.
#include "tests/lab/support.hpp"

namespace vcl::test {
namespace {

TEST(Orders, AProgramThatIsKilledIsToldWhyAndDoesNotComeBack) {
  Lab lab;
  Process bystander(kernels(lab.cluster, 2, 5, 100'000, lab.as("bob")));
  bystander.wait_for_output(".");
  int id = 1;
  for (const char* survives : {"false", "true"}) {
    Process victim(
        kernels(lab.cluster, 2, 5, 100'000, lab.as("alice", {{"VCL_SURVIVE", survives}})));
    victim.wait_for_output(".");
    const std::string number = std::to_string(++id);
    EXPECT_THAT(lab.vcl({"kill", lab.node, number}, lab.as("bob")).err,
                HasSubstr("only its main key may end a program, and this is key 'bob'"));
    const Outcome killed = lab.vcl({"kill", lab.node, number, "--reason", "exams \x1b[2J$(x)"});
    EXPECT_EQ(killed.out, "client " + number + " on " + lab.node + " is ended\n") << killed;

    const Outcome outcome = victim.wait(30s);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err,
                HasSubstr(R"(the administrator has ended the program: exams \x1b[2J$(x))"));
    EXPECT_THAT(lab.vcl({"kill", lab.node, number}).err, HasSubstr("it has no client " + number));
  }
  EXPECT_EQ(lab.cluster.node(0).status().sessions, 3U);
  bystander.wait_for_output(bystander.out() + ".");
  EXPECT_EQ(bystander.err(), "");
}

TEST(Orders, ABrokenLeaseLetsOthersRunAndItsHolderGoOn) {
  const Lab lab;
  EXPECT_THAT(lab.vcl({"break-lease", lab.node}).err, HasSubstr("no program has a lease there"));
  Process holder(kernels(lab.cluster, 2, 5, 100'000, lab.as("alice", leasing)));
  holder.wait_for_output(".");
  Process waiter(kernels(lab.cluster, 1, 1, 3, lab.as("bob")));
  ASSERT_TRUE(comes_to_say(waiter, "has leased"));
  EXPECT_EQ(lab.vcl({"break-lease", lab.node}, lab.as("bob")).status, 1);
  EXPECT_THAT(lab.vcl({"break-lease", lab.node, "2"}).err, HasSubstr("client 2 has no lease"));
  EXPECT_EQ(waiter.out(), "");

  EXPECT_EQ(lab.vcl({"break-lease", lab.node, "--reason", "enough"}).out,
            "client 1 on " + lab.node + " has lost its lease\n");
  EXPECT_EQ(waiter.wait().out, "...");
  EXPECT_TRUE(comes_to_say(holder, "the administrator has broken the lease: enough"));
  holder.wait_for_output(holder.out() + "...");
  EXPECT_EQ(node_status(lab.cluster)["devices"][0]["lease"]["held"], false);
}

TEST(Orders, AUsersKeySeesOnlyItsOwnProgramsInTheStatus) {
  const Lab lab;
  Process secret(client(
      lab.cluster, "stay",
      lab.as("alice", merged(leasing, {{"VCL_CLIENT_NAME", "secret"}, {"USER", "secret"}}))));
  secret.wait_for_output("holding");
  Process own(client(lab.cluster, "stay", lab.as("bob")));
  own.wait_for_output("holding");

  const std::string text = lab.vcl({"status"}, lab.as("bob")).out;
  const std::string shown = lab.vcl({"status", "--json"}, lab.as("bob")).out;
  EXPECT_THAT(text + shown, Not(testing::AnyOf(HasSubstr("secret"), HasSubstr("alice"))));
  EXPECT_THAT(text, HasSubstr("another key"));
  EXPECT_EQ(json::parse(shown)["nodes"][0]["clients"].size(), 1U);
  EXPECT_EQ(node_status(lab.cluster)["clients"].size(), 2U);
}

TEST(Orders, DrainingWithWaitRefusesNewProgramsAndReturnsWhenTheLastHasEnded) {
  Lab lab;
  Process stayer(client(lab.cluster, "stay"));
  stayer.wait_for_output("holding");
  const Outcome impatient = lab.vcl({"drain", "--wait", "--timeout", "0.1", lab.node});
  EXPECT_EQ(impatient.status, 1);
  EXPECT_THAT(impatient.err, HasSubstr("is not empty yet"));

  Process waiting(vcl_command(lab.cluster, {"drain", "--wait", lab.node}));
  EXPECT_TRUE(comes_to_say(waiting, ") stays, as "));
  EXPECT_THAT(run(client(lab.cluster, "visit")).err, HasSubstr("takes no new program"));
  EXPECT_TRUE(waiting.running());
  stayer.signal(SIGKILL);
  const Outcome done = waiting.wait();
  EXPECT_EQ(done.status, 0);
  EXPECT_THAT(done.out, testing::EndsWith(lab.node + " is empty\n"));

  lab.vcl({"resume", lab.node});
  EXPECT_EQ(run(client(lab.cluster, "visit")).out, "0\n");
}

TEST(Orders, AProgramThatHasReleasedItsContextsDoesNotKeepANodeFromEmptying) {
  Cluster cluster(1);
  export_environment(cluster.client_environment());
  make_context({devices().front()});
  const Command drain = vcl_command(cluster, {"drain", "--wait", name_of(cluster, 0)});
  EXPECT_EQ(run(drain).status, 0);

  cluster.node(0).set_drained(false);
  Context pinned = make_context({devices().front()});
  Process waiting(drain);
  ASSERT_TRUE(comes_to_say(waiting, "client 2 "));
  pinned = {};
  EXPECT_EQ(waiting.wait().status, 0);
  EXPECT_THAT(run(vcl_command(cluster, {"usage", "--by", "session"})).out,
              testing::ContainsRegex(" finished .* finished "));
}

}  // namespace
}  // namespace vcl::test

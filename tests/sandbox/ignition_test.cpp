#include "sandbox/openshift/ignition.hpp"

#include <gtest/gtest.h>

namespace tenon::sandbox {
namespace {

std::string with_other(std::string text, std::string_view part) {
  return text.replace(text.find(part), part.size(), "other");
}

TEST(Ignition, HonoursATokenUntilTheSecondRotation) {
  IgnitionServer server(true);
  server.publish("abc", R"({"maxPods":7})");
  const std::string user_data = server.pointer("abc", "pool");
  server.rotate("second");
  EXPECT_EQ(server.fetch(user_data).value(), R"({"maxPods":7})");
  server.rotate("third");
  EXPECT_TRUE(failed_with(server.fetch(user_data), ErrorKind::denied));
  EXPECT_TRUE(server.fetch(server.pointer("abc", "pool")));
}

TEST(Ignition, ServesOnlyItsOwnHostAuthorityAndConfigurations) {
  const IgnitionServer server(true);
  const std::string user_data = server.pointer("1a2b3c4d", "pool");
  EXPECT_TRUE(server.fetch(user_data));
  for (const char* part : {"ignition.demo", "ZXhhbXBsZS1jYQ", "1a2b3c4d", "3.2.0"}) {
    EXPECT_FALSE(server.fetch(with_other(user_data, part))) << part;
  }
  EXPECT_FALSE(server.fetch(user_data + user_data));
  EXPECT_FALSE(server.fetch(IgnitionServer(false).pointer()));
}

}  // namespace
}  // namespace tenon::sandbox

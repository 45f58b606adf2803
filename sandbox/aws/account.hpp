#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/labels.hpp"
#include "runtime/async.hpp"
#include "runtime/random.hpp"
#include "sandbox/aws/catalog.hpp"
#include "sandbox/aws/faults.hpp"
#include "sandbox/aws/policy.hpp"
#include "sandbox/openshift/ignition.hpp"

// All that exists in the simulated AWS account.
namespace tenon::sandbox {

inline constexpr std::string_view account_id = "111122223333";
inline constexpr std::string_view vpc_id = "vpc-0a1b2c3d4e5f60718";
// Inside 127.0.0.0/8, so that whatever dials a node stays on this machine.
inline constexpr std::string_view vpc_cidr = "127.16.0.0/16";
inline constexpr std::string_view service_cidr = "10.100.0.0/16";

using Tags = api::Labels;
template <class T>
using ById = std::map<std::string, T, std::less<>>;

template <class Map>
[[nodiscard]] auto* find_in(Map& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// The last three are OpenShift: a hosted cluster with its management side, one seen only from
// inside, and one with MachineSets.
enum class Flavor { eks, hosted, guest, standalone };

// The cluster that nodes may join.
struct Cluster {
  std::string name = "demo";
  std::string version = "1.29";
  std::string endpoint = "https://127.0.0.1:6443";
  std::string ca = "sandbox certificate authority";  // PEM.
  Flavor flavor = Flavor::eks;

  [[nodiscard]] std::string control_plane_namespace() const { return "clusters-" + name; }
  [[nodiscard]] std::string controller_role() const { return "KarpenterControllerRole-" + name; }
};

struct AccountOptions {
  Cluster cluster;
  std::shared_ptr<const Catalog> catalog = built_in_catalog();
  std::optional<Policy> policy;  // The controller's. Without one it may do anything.
  Duration boot_time = 2s;       // From a launch until the kubelet starts.
  Duration shutdown_time = 1s;
  Duration session_lifetime = 1h;  // The longest that temporary credentials last.
  std::int64_t page_limit = 1000;  // No page of a list holds more, whatever was asked for.
  bool request_limits = false;     // EC2's token buckets.
  bool check_signing_time = false;
  std::uint64_t seed = 1;
};

struct Keys {
  std::string_view id;
  std::string_view secret;
};

// The controller is subject to the policy, the limits and the faults.
inline constexpr Keys controller_keys{"SANDBOXCONTROLLERKEY", "sandbox-controller-secret"};
// The administrator is not, and so always sees the truth.
inline constexpr Keys admin_keys{"SANDBOXADMINISTRATOR", "sandbox-admin-secret"};
// What STS takes as a web identity, and the Pod Identity endpoint as its authorization.
inline constexpr std::string_view identity_token = "sandbox-identity-token";

struct Identity {
  std::string key_id;
  std::string secret;
  std::string session_token;
  std::optional<Time> expires_at;
  std::string arn;
  bool admin = false;
};

struct AddressRange {
  std::uint32_t first = 0;
  std::uint32_t size = 0;

  [[nodiscard]] static std::optional<AddressRange> parse(std::string_view cidr);
};

struct Subnet {
  static constexpr std::uint32_t reserved_addresses = 5;  // The first four and the last.

  std::string id;
  const Zone* zone = nullptr;
  std::string cidr;
  AddressRange range;
  std::set<std::uint32_t> in_use;
  std::uint32_t handed_out = 0;
  bool is_public = false;

  [[nodiscard]] std::int64_t free_addresses() const {
    return range.size - reserved_addresses - std::ssize(in_use);
  }
};

struct SecurityGroup {
  std::string id;
  std::string name;
  std::string description;
};

struct Image {
  // What reads the user data. A user's own image understands every format.
  enum class System { al2, al2023, bottlerocket, windows, rhcos, custom };

  std::string id;
  std::string name;
  std::string owner{account_id};
  std::string architecture = "x86_64";
  System system = System::custom;
  std::string windows_build;
  bool nvidia_drivers = true;
  bool neuron_drivers = true;
  std::string root_device = "/dev/xvda";
  std::string data_device = "/dev/xvda";  // Where pods' ephemeral storage is.
  std::int64_t data_gib = 20;
  Time created_at;
  std::optional<Time> deprecated_at;

  [[nodiscard]] bool is_amazons() const {
    return system != System::custom && system != System::rhcos;
  }
};

// What to launch: a template's data, with a request's own values laid over it.
struct LaunchSpec {
  std::string image_id;
  std::string instance_type;
  std::string subnet_id;
  std::string zone;
  std::vector<std::string> group_ids;
  std::string profile;
  std::string user_data;  // Decoded.
  ById<std::int64_t> disk_gib;
  std::vector<std::string> kms_keys;
  std::int64_t network_cards = 1;
  std::vector<std::string> interface_types{"interface"};
  std::string tenancy = "default";
  std::string placement_group;  // An id or a name.
  std::int64_t partition = 0;
  std::string market;
  std::string reservation_id;
  std::string reservation_preference = "open";
  bool requires_imds_tokens = false;
  ById<Tags> tags;  // By the type of resource that gets them.
};

struct LaunchTemplate {
  std::string id;
  std::string name;
  Time created_at;
  Instant visible_at;
  LaunchSpec spec;
  std::shared_ptr<const json::Value> data;  // As it was sent.
};

struct Instance {
  // The values are EC2's state codes.
  enum class State {
    pending = 0,
    running = 16,
    shutting_down = 32,
    terminated = 48,
    stopping = 64,
    stopped = 80,
  };

  std::string id;
  LaunchSpec spec;
  std::shared_ptr<const json::Value> template_data;
  const Hardware* type = nullptr;
  const Zone* zone = nullptr;
  std::uint32_t address = 0;
  std::string client_token;
  bool spot = false;
  std::string reservation_id;
  std::string placement_group_id;
  std::int64_t partition = 0;
  double price = 0;
  Time launched_at;
  Instant visible_at;
  State state = State::pending;

  bool key_refused = false;  // Its disks cannot be encrypted, so EC2 ends it.
  bool booted = false;
  std::string boot_problem;  // Why it has no Node, if it never will.
  std::optional<std::int64_t> real_memory_mib;
  std::optional<Time> impaired_since;
  std::optional<Time> system_impaired_since;
  std::optional<Time> retires_at;

  [[nodiscard]] bool alive() const { return state == State::pending || state == State::running; }
  [[nodiscard]] std::string_view state_name() const;
  [[nodiscard]] std::string_view capacity_type() const;
  [[nodiscard]] std::string ip() const;
  [[nodiscard]] std::string host_name() const;
};

struct Reservation {
  enum class Kind { standard, capacity_block, interruptible };

  std::string id;
  Kind kind = Kind::standard;
  std::string instance_type;
  const Zone* zone = nullptr;
  std::int64_t total = 1;
  std::int64_t used = 0;
  bool targeted = true;
  std::string state = "active";
  Time created_at;
  std::optional<Time> ends_at;
};

struct PlacementGroup {
  std::string id;
  std::string name;
  std::string strategy;
  std::int64_t partitions = 0;
};

struct Role {
  std::string name;
  std::string path = "/";

  [[nodiscard]] std::string arn() const;
};

struct InstanceProfile {
  std::string name;
  std::string path = "/";
  std::string role;
  Tags tags;
  Time created_at;
  Instant visible_at;  // To EC2.

  [[nodiscard]] std::string arn() const;
};

struct Parameter {
  std::string value;
  std::int64_t version = 1;
};

struct Message {
  std::string id;
  std::string body;
  Time sent_at;
  Instant hidden_until;
  std::int64_t receipts = 0;
};

struct ZonalShift {
  std::string id;
  std::string away_from;
  std::string comment;
  Time started_at;
  Time expires_at;
};

class Account {
 public:
  // An account as the cluster's set-up leaves it.
  Account(Loop& event_loop, AccountOptions account_options);

  // `i-0123456789abcdef0`
  [[nodiscard]] std::string new_id(std::string_view prefix);
  [[nodiscard]] std::string new_uuid();
  // When what is made now first shows in listings.
  [[nodiscard]] Instant visible_from();
  [[nodiscard]] std::string cluster_arn() const;

  Subnet& add_subnet(const Zone& zone, std::string cidr, Tags subnet_tags);
  SecurityGroup& add_security_group(std::string name, std::string description, Tags group_tags);
  Reservation& add_reservation(Reservation reservation, Tags reservation_tags);
  // Its instances run on as On-Demand if it was a standard one, and are terminated if not.
  void end_reservation(Reservation& reservation, std::string state);
  // Temporary credentials that act as the controller.
  const Identity& open_session(std::string_view role, std::string_view name, Duration lifetime);

  // Gives the instance its id and address, and boots it.
  Instance& start(Instance instance, Tags instance_tags);
  void stop(Instance& instance);
  void terminate(Instance& instance, Duration after = 0s);

  // Puts a message on the interruption queue, which is named after the cluster.
  const Message& enqueue(std::string body);
  // The same, for an event as EventBridge delivers it.
  void publish(std::string_view source, std::string_view detail_type, const Instance& about,
               json::Object detail);

  Loop& loop;
  const AccountOptions options;
  const Time created_at;
  Random random;
  Faults faults;

  ById<Identity> identities;
  ById<Subnet> subnets;
  ById<SecurityGroup> security_groups;
  ById<Image> images;
  ById<LaunchTemplate> templates;
  ById<Instance> instances;
  ById<Reservation> reservations;
  ById<PlacementGroup> placement_groups;
  ById<Tags> tags;      // Of each EC2 resource.
  ById<Tags> kms_keys;  // By ARN. Any other key is taken on trust.
  ById<Role> roles;
  ById<InstanceProfile> profiles;
  ById<Parameter> parameters;
  ById<ZonalShift> zonal_shifts;
  std::deque<Message> queue;
  Signal message_sent;
  std::int64_t image_releases = 0;  // How often new public images have been published.

  IgnitionServer ignition{options.cluster.flavor != Flavor::standalone};

  // Called when an instance has booted or changed its state.
  std::function<void(Instance&)> on_instance;

 private:
  void enter(Instance& instance, Instance::State state);
  Task<> boot(std::string id);
  Task<> halt(std::string id);
  Task<> shut_down(std::string id, Duration after);
  Task<> expire(std::string reservation_id);
  Task<> rotate_tokens();

  Scope scope_;
};

// `arn:aws:ec2:us-east-1:111122223333:instance/i-…`
[[nodiscard]] std::string ec2_arn(std::string_view type, std::string_view id);

}  // namespace tenon::sandbox

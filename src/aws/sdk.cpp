#include "aws/sdk.hpp"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/auth/GeneralHTTPCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/auth/signer/AWSAuthV4Signer.h>
#include <aws/core/config/AWSConfigFileProfileConfigLoader.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <aws/core/internal/AWSHttpResourceClient.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

using Aws::Auth::AWSCredentials;
using Aws::Auth::ProfileConfigFileAWSCredentialsProvider;

// It is never shut down: a blocking call may still be under way when the process ends.
void start_sdk() {
  [[maybe_unused]] static const bool started = [] {
    Aws::SDKOptions options;
    // Its event loop would cost threads, and its TLS context megabytes; nothing here uses them.
    options.ioOptions.clientBootstrap_create_fn = [] { return nullptr; };
    options.ioOptions.tlsConnectionOptions_create_fn = [] { return nullptr; };
    Aws::InitAPI(options);
    return true;
  }();
}

std::string variable(const char* name) { return environment(name).value_or(""); }

bool metadata_allowed() { return lower_case(variable("AWS_EC2_METADATA_DISABLED")) != "true"; }

Result<CredentialSource> source_of(const AWSCredentials& found, std::string_view place) {
  if (found.GetAWSAccessKeyId().empty() || found.GetAWSSecretKey().empty()) {
    return fail(ErrorKind::denied, "{} gave no credentials", place);
  }
  Credentials credentials{found.GetAWSAccessKeyId(), found.GetAWSSecretKey(),
                          found.GetSessionToken()};
  if (const Time end = found.GetExpiration().UnderlyingTimestamp(); end != Time::max()) {
    credentials.expires_at = end;
  }
  return CredentialSource{std::move(credentials)};
}

Result<CredentialSource> from_environment() {
  return source_of({variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                    variable("AWS_SESSION_TOKEN")},
                   "the environment");
}

Result<CredentialSource> from_container() {
  const std::string relative = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const std::string full = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  Aws::Auth::GeneralHTTPCredentialsProvider agent(
      relative, full, variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
      variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"));
  return source_of(agent.IsValid() ? agent.GetAWSCredentials() : AWSCredentials(),
                   fmt::format("the Pod Identity agent at {}", relative.empty() ? full : relative));
}

Result<CredentialSource> from_instance() {
  if (!metadata_allowed()) return fail(ErrorKind::denied, "instance metadata is switched off");
  return source_of(Aws::Auth::InstanceProfileCredentialsProvider().GetAWSCredentials(),
                   "instance metadata");
}

// The shared credentials file, over the config file.
class SharedFiles {
 public:
  SharedFiles() {
    credentials_.Load();
    config_.Load();
  }

  [[nodiscard]] std::string get(const std::string& profile, const char* key) const {
    for (const auto* const file : {&credentials_, &config_}) {
      const auto found = file->GetProfiles().find(profile);
      if (found == file->GetProfiles().end()) continue;
      if (std::string value = found->second.GetValue(key); !value.empty()) return value;
    }
    return {};
  }
  [[nodiscard]] const std::string& credentials_file() const { return credentials_.GetFileName(); }

  // `ErrorKind::not_found` if the profile says nothing about credentials.
  [[nodiscard]] Result<CredentialSource> resolve(const std::string& name, int depth = 0) const {
    const Role role{get(name, "role_arn"), get(name, "role_session_name"), get(name, "external_id"),
                    get(name, "web_identity_token_file")};
    if (role.arn.empty()) return own_credentials(name);
    if (depth > 8) return fail(ErrorKind::denied, "source_profile leads in a circle at {}", name);
    Result<CredentialSource> source;
    if (role.token_file.empty()) source = source_for_role(name, depth);
    if (source) source->roles.push_back(role);
    return source.transform_error(
        [](Error error) { return Error{ErrorKind::denied, error.message}; });
  }

 private:
  [[nodiscard]] Result<CredentialSource> source_for_role(const std::string& name, int depth) const {
    if (const std::string parent = get(name, "source_profile"); !parent.empty()) {
      return parent == name ? own_credentials(name) : resolve(parent, depth + 1);
    }
    const std::string source = get(name, "credential_source");
    if (source == "Environment") return from_environment();
    if (source == "EcsContainer") return from_container();
    if (source == "Ec2InstanceMetadata") return from_instance();
    return own_credentials(name);
  }

  [[nodiscard]] Result<CredentialSource> own_credentials(const std::string& name) const {
    if (const std::string key = get(name, "aws_access_key_id"); !key.empty()) {
      return source_of({key, get(name, "aws_secret_access_key"), get(name, "aws_session_token")},
                       "profile " + name);
    }
    if (!get(name, "sso_account_id").empty()) {
      return source_of(Aws::Auth::SSOCredentialsProvider(name).GetAWSCredentials(),
                       "single sign-on (run `aws sso login`)");
    }
    if (const std::string command = get(name, "credential_process"); !command.empty()) {
      return source_of(Aws::Auth::GetCredentialsFromProcess(command), "credential_process");
    }
    return fail(ErrorKind::not_found, "profile {} has no credentials", name);
  }

  Aws::Config::AWSConfigFileProfileConfigLoader credentials_{
      ProfileConfigFileAWSCredentialsProvider::GetCredentialsProfileFilename()};
  Aws::Config::AWSConfigFileProfileConfigLoader config_{Aws::Auth::GetConfigProfileFilename(),
                                                        true};
};

// OpenShift's root secret has a file for each key, and none named `credentials`.
Result<CredentialSource> from_key_files(const std::filesystem::path& folder) {
  const auto key = [&](const char* name) {
    return std::string(trim(read_file(folder / name).value_or("")));
  };
  return source_of({key("aws_access_key_id"), key("aws_secret_access_key")}, "the key files");
}

class Signer final : public Aws::Client::AWSAuthV4Signer {
 public:
  // The path is encoded already, so the one further encoding makes the two that AWS expects.
  Signer(const Credentials& with, const std::string& service, const std::string& region, Time now)
      : AWSAuthV4Signer(std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(
                            with.access_key, with.secret_key, with.session_token),
                        service.c_str(), region, PayloadSigningPolicy::Always, false),
        now_(now) {
    m_includeSha256HashHeader = false;
  }
  Aws::Utils::DateTime GetSigningTimestamp() const override { return now_; }

 private:
  Time now_;
};

}  // namespace

Result<CredentialSource> find_credentials() {
  start_sdk();
  if (auto keys = from_environment()) return keys;
  if (const auto token_file = environment("AWS_WEB_IDENTITY_TOKEN_FILE")) {
    if (!environment("AWS_ROLE_ARN")) {
      return fail(ErrorKind::denied, "AWS_WEB_IDENTITY_TOKEN_FILE is set; set AWS_ROLE_ARN too");
    }
    return CredentialSource{
        .roles{{variable("AWS_ROLE_ARN"), variable("AWS_ROLE_SESSION_NAME"), {}, *token_file}}};
  }
  const SharedFiles profiles;
  const std::string profile = Aws::Auth::GetConfigProfileName();
  if (auto found = profiles.resolve(profile); !failed_with(found, ErrorKind::not_found))
    return found;
  if (auto keys =
          from_key_files(std::filesystem::path(profiles.credentials_file()).parent_path())) {
    return keys;
  }
  if (environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
      environment("AWS_CONTAINER_CREDENTIALS_FULL_URI")) {
    return from_container();
  }
  Result<CredentialSource> found = from_instance();
  if (found) return found;
  return fail(ErrorKind::denied,
              "there is no AWS_ACCESS_KEY_ID, no web identity, no profile {} in {}, no files "
              "aws_access_key_id and aws_secret_access_key beside it and no Pod "
              "Identity, and {}; give the controller's service account an IAM role",
              profile, profiles.credentials_file(), found.error().message);
}

std::optional<std::string> find_region(const std::string& of_cluster) {
  if (auto region = environment("AWS_REGION")) return region;
  if (auto region = environment("AWS_DEFAULT_REGION")) return region;
  if (!of_cluster.empty()) return of_cluster;
  start_sdk();
  std::string region = SharedFiles().get(Aws::Auth::GetConfigProfileName(), "region");
  if (const auto metadata = Aws::Internal::GetEC2MetadataClient();
      region.empty() && metadata && metadata_allowed()) {
    region = metadata->GetCurrentRegion();
  }
  return region.empty() ? std::nullopt : std::optional(region);
}

void sign(HttpRequest& request, const Credentials& credentials, std::string_view service,
          const std::string& region, Time now) {
  start_sdk();
  using Aws::Http::HttpMethod;
  Aws::Http::Standard::StandardHttpRequest copy(
      request.url, request.method == "GET" ? HttpMethod::HTTP_GET : HttpMethod::HTTP_POST);
  for (const auto& [name, value] : request.headers) copy.SetHeaderValue(name, value);
  copy.AddContentBody(std::make_shared<Aws::StringStream>(request.body));
  Signer(credentials, std::string(service), region, now).SignRequest(copy);
  const Aws::Http::HeaderValueCollection headers = copy.GetHeaders();
  request.headers.assign(headers.begin(), headers.end());
}

}  // namespace tenon::aws

#include "sandbox/host/certificates.hpp"

#include <array>
#include <cstdlib>
#include <memory>

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include "sandbox/aws/digest.hpp"

namespace tenon::sandbox {
namespace {

template <class T, void (*release)(T*)>
using Owned = std::unique_ptr<T, decltype([](T* object) { release(object); })>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;

constexpr long day = 24L * 60 * 60;

template <class Write>
std::string pem(Write write) {
  const Owned<BIO, BIO_free_all> memory(BIO_new(BIO_s_mem()));
  write(memory.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

std::string pem_of(const Key& key) {
  return pem([&](BIO* out) {
    PEM_write_bio_PrivateKey_traditional(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

std::string pem_of(const Certificate& certificate) {
  return pem([&](BIO* out) { PEM_write_bio_X509(out, certificate.get()); });
}

// With no `issuer`, it signs itself. Null if OpenSSL fails.
Certificate issue(const char* name, const Key& key, X509* issuer, const Key& issuer_key,
                  std::initializer_list<std::pair<int, const char*>> extensions) {
  Certificate certificate(X509_new());
  X509* const made = certificate.get();
  if (issuer == nullptr) issuer = made;
  X509_set_version(made, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made), issuer == made ? 1 : 2);
  X509_gmtime_adj(X509_getm_notBefore(made), -day);
  X509_gmtime_adj(X509_getm_notAfter(made), 3650 * day);
  X509_set_pubkey(made, key.get());
  const Owned<X509_NAME, X509_NAME_free> subject(X509_NAME_new());
  X509_NAME_add_entry_by_txt(subject.get(), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name), -1, -1, 0);
  X509_set_subject_name(made, subject.get());
  X509_set_issuer_name(made, X509_get_subject_name(issuer));

  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value));
    if (!extension || X509_add_ext(made, extension.get(), -1) != 1) return nullptr;
  }
  if (X509_sign(made, issuer_key.get(), EVP_sha256()) == 0) return nullptr;
  return certificate;
}

}  // namespace

Result<Certificates> make_certificates() {
  const Key ca_key(EVP_EC_gen("P-256"));
  const Key server_key(EVP_EC_gen("P-256"));
  const Key service_account_key(EVP_EC_gen("P-256"));
  if (!ca_key || !server_key || !service_account_key) {
    return fail(ErrorKind::failed, "OpenSSL cannot make P-256 keys");
  }
  const Certificate ca = issue("tenon-sandbox", ca_key, nullptr, ca_key,
                               {{NID_basic_constraints, "critical,CA:TRUE"},
                                {NID_key_usage, "critical,keyCertSign,digitalSignature"},
                                {NID_subject_key_identifier, "hash"}});
  const Certificate server = issue("kube-apiserver", server_key, ca.get(), ca_key,
                                   {{NID_ext_key_usage, "serverAuth"},
                                    {NID_authority_key_identifier, "keyid"},
                                    {NID_subject_alt_name, "IP:127.0.0.1,DNS:localhost"}});
  if (!ca || !server) return fail(ErrorKind::failed, "OpenSSL cannot sign a certificate");
  return Certificates{pem_of(ca), pem_of(ca_key), pem_of(server), pem_of(server_key),
                      pem_of(service_account_key)};
}

CertificateRequest make_request(const std::string& common_name, const std::string& organization,
                                const std::string& alternative_names) {
  const Key key(EVP_EC_gen("P-256"));
  const Owned<X509_REQ, X509_REQ_free> request(X509_REQ_new());
  const Owned<X509_NAME, X509_NAME_free> subject(X509_NAME_new());
  for (const auto& [field, text] : {std::pair("O", &organization), std::pair("CN", &common_name)}) {
    X509_NAME_add_entry_by_txt(subject.get(), field, MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(text->data()),
                               static_cast<int>(text->size()), -1, 0);
  }
  X509_REQ_set_subject_name(request.get(), subject.get());
  X509_REQ_set_pubkey(request.get(), key.get());
  if (!alternative_names.empty()) {
    STACK_OF(X509_EXTENSION)* const extensions = sk_X509_EXTENSION_new_null();
    sk_X509_EXTENSION_push(extensions, X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name,
                                                           alternative_names.c_str()));
    X509_REQ_add_extensions(request.get(), extensions);
    sk_X509_EXTENSION_pop_free(extensions, X509_EXTENSION_free);
  }
  if (X509_REQ_sign(request.get(), key.get(), EVP_sha256()) == 0) std::abort();
  return {pem_of(key), pem([&](BIO* out) { PEM_write_bio_X509_REQ(out, request.get()); })};
}

std::string make_token() {
  std::array<unsigned char, 24> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) std::abort();
  return hex(std::string(bytes.begin(), bytes.end()));
}

}  // namespace tenon::sandbox

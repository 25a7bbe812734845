#include "keeper/service_account.h"

#include "base/file.h"

namespace leasekeeper::keeper {
namespace {

namespace fs = std::filesystem;

// The kubelet keeps the contents in directories whose names begin with "..", and links to them.
std::map<fs::path, std::string> read_volume(const fs::path& volume) {
  std::map<fs::path, std::string> files;
  fs::recursive_directory_iterator entry(volume, fs::directory_options::follow_directory_symlink);
  for (; entry != end(entry); ++entry) {
    if (entry->path().filename().string().starts_with("..")) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files[entry->path().lexically_relative(volume)] =
          read_file(entry->path(), kube::SourceFiles::size_limit);
    }
  }
  return files;
}

}  // namespace

void ServiceAccountMirror::update(const kube::Cluster& cluster, const std::string& relay_authority) {
  Files files = read_volume(cluster.choice.service_account);
  // The cluster's CA stays in it, for whatever else trusts that file.
  files["ca.crt"] = relay_authority + cluster.tls.authority;
  // The token that the relay knows as the pod's, which a newer one on disk is not yet.
  files["token"] = cluster.token;

  for (const auto& file : files) {
    const auto earlier = written_.find(file.first);
    if (earlier != written_.end() && earlier->second == file.second) continue;
    const auto path = directory_ / file.first;
    fs::create_directories(path.parent_path());
    replace_file(path, file.second, 0644);
    written_[file.first] = file.second;
  }
  std::erase_if(written_, [&](const auto& file) {
    if (files.contains(file.first)) return false;
    fs::remove(directory_ / file.first);
    return true;
  });
}

}  // namespace leasekeeper::keeper

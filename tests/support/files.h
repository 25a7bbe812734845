#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace leasekeeper::support {

// Empty when the file is not there.
std::string contents(const std::string& path);

// Replaces the file in one step, as the kubelet does. Returns the path.
std::string write_file(const std::string& path, std::string_view text);
void append_file(const std::string& path, std::string_view text);

// Every user may write there, as in an emptyDir. Returns the path.
std::string make_directory(const std::string& path);
void remove_tree(const std::string& path);
bool exists(const std::string& path);
std::vector<std::string> files_under(const std::string& directory);

// A copy in `directory` that every user can run, wherever the original is.
std::string copy_program(const std::string& path, const std::string& directory);

// A path in the build folder that holds this program: built("leasekeeper").
std::string built(const std::string& path);

std::vector<std::string> lines(std::string_view text);
bool contains(std::string_view text, std::string_view part);
int occurrences(std::string_view text, std::string_view part);

}  // namespace leasekeeper::support

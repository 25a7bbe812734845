#pragma once

#include <string>

#include "base/file.h"

// TCP on loopback, and nowhere else.
namespace leasekeeper::support {

// The test node has this address on its loopback interface too, and its pods can reach it.
inline constexpr auto node_address = "10.96.0.1";

enum class Loopback { v4, v6, node };

// A port that stays this process's until it exits, so that a server can stop and come back on it. The server
// must set SO_REUSEADDR, as Go and Asio do. While none listens, connections are refused.
int reserve_port(Loopback loopback = Loopback::v4);

std::string address(int port, Loopback loopback = Loopback::v4);  // "127.0.0.1:80", "[::1]:80"

// All block. The last two give no descriptor when they fail.
Fd listen_on(int port, Loopback loopback = Loopback::v4);
Fd accept_from(const Fd& listener);
Fd connect_to(int port);

}  // namespace leasekeeper::support

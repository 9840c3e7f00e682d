#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

namespace reel::testing {

/// An HTTP server on a free port of the loopback interface, for one request at a time.
class LocalServer {
 public:
  /// `answer` gives the whole response for a path.
  explicit LocalServer(std::function<std::string(const std::string&)> answer)
      : answer_(std::move(answer)), socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (socket_ < 0 || ::bind(socket_, any, size) != 0 || ::listen(socket_, 8) != 0 ||
        ::getsockname(socket_, any, &size) != 0) {
      throw std::runtime_error("cannot listen");
    }
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::thread([this] { serve(); });
  }
  ~LocalServer() {
    ::shutdown(socket_, SHUT_RDWR);
    thread_.join();
    ::close(socket_);
  }
  LocalServer(const LocalServer&) = delete;
  LocalServer& operator=(const LocalServer&) = delete;

  /// Those since the last call, with their headers.
  std::vector<std::string> requests() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(requests_, {});
  }

  std::string url;

 private:
  void serve() {
    for (int client = 0; (client = ::accept(socket_, nullptr, nullptr)) >= 0; ::close(client)) {
      std::string request;
      for (char byte = 0; !request.ends_with("\r\n\r\n") && ::read(client, &byte, 1) == 1;)
        request += byte;
      const std::scoped_lock lock(mutex_);
      requests_.push_back(request);
      const std::size_t path = request.find('/');
      std::string response = answer_(request.substr(path, request.find(' ', path) - path));
      if (request.starts_with("HEAD")) {
        response.resize(response.find("\r\n\r\n") + 4);
      } else {  // as a mirror does
        for (const char* name : {"X-Repo-Commit", "ETag"}) {
          if (const std::size_t at = response.find(name); at < response.find("\r\n\r\n"))
            response[at] = 'Y';
        }
      }
      ::send(client, response.data(), response.size(), MSG_NOSIGNAL);
    }
  }

  std::function<std::string(const std::string&)> answer_;
  int socket_;
  std::mutex mutex_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

}  // namespace reel::testing

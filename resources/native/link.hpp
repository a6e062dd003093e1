// The connection to okeditor. It has no thread: the program looks at it once a frame, and never waits for long.
//
// It listens on a free port of 127.0.0.1, and leaves that port and a random token in a file that only this user can
// read. A request is one line of text, and the first line must be the token. See core/native/link.py.
#pragma once

#include "message.hpp"

#include <chrono>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <random>

#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <winsock2.h>
#ifdef _MSC_VER
#pragma comment(lib, "ws2_32.lib")
#endif
// Okinawa's camera has members with these names.
#undef near
#undef far
#undef NEAR
#undef FAR
#define NEAR
#define FAR
#else
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>
#endif

namespace okeditor::detail {

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline std::string environment(const char *name) {
  const char *value = std::getenv(name);
  return value != nullptr ? value : "";
}

#ifdef _WIN32
using Socket = SOCKET;
constexpr Socket NO_SOCKET = INVALID_SOCKET;
constexpr int NO_SIGNAL = 0;

inline bool startSockets() {
  WSADATA about;
  return WSAStartup(MAKEWORD(2, 2), &about) == 0;
}
inline void closeSocket(Socket socket) { closesocket(socket); }
inline int pollSocket(pollfd *one, int milliseconds) { return WSAPoll(one, 1, milliseconds); }
inline void prepareSocket(Socket socket) {
  u_long on = 1;
  ioctlsocket(socket, FIONBIO, &on);
  SetHandleInformation(reinterpret_cast<HANDLE>(socket), HANDLE_FLAG_INHERIT, 0);
}
inline long processId() { return static_cast<long>(GetCurrentProcessId()); }
// Windows lets nobody delete a file that is open, which tells okeditor that the program still runs.
inline std::FILE *openAndHold(const std::filesystem::path &path) { return _wfopen(path.c_str(), L"wbN"); }
inline std::filesystem::path stateFolder() {
  const wchar_t *folder = _wgetenv(L"LOCALAPPDATA");
  return folder != nullptr ? folder : L"";
}
#else
using Socket = int;
constexpr Socket NO_SOCKET = -1;
#ifdef SO_NOSIGPIPE
constexpr int NO_SIGNAL = 0;
#else
constexpr int NO_SIGNAL = MSG_NOSIGNAL;
#endif

inline bool startSockets() { return true; }
inline void closeSocket(Socket socket) { close(socket); }
inline int pollSocket(pollfd *one, int milliseconds) { return poll(one, 1, milliseconds); }
inline void prepareSocket(Socket socket) {
  fcntl(socket, F_SETFL, O_NONBLOCK);
  fcntl(socket, F_SETFD, FD_CLOEXEC);
#ifdef SO_NOSIGPIPE
  const int on = 1;
  setsockopt(socket, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
}
inline long processId() { return getpid(); }
// The lock goes when the process does, which tells okeditor that the file is stale.
inline std::FILE *openAndHold(const std::filesystem::path &path) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  return file >= 0 && flock(file, LOCK_EX) == 0 ? fdopen(file, "w") : nullptr;
}
inline std::filesystem::path stateFolder() {
  const std::filesystem::path home = environment("HOME");
#ifdef __APPLE__
  return home / "Library" / "Application Support";
#else
  const std::filesystem::path chosen = environment("XDG_STATE_HOME");
  return chosen.empty() ? home / ".local" / "state" : chosen;
#endif
}
#endif

inline bool isReady(Socket socket, short event, int milliseconds) {
  pollfd one{socket, event, 0};
  return pollSocket(&one, milliseconds) > 0;
}

class Link {
public:
  static constexpr int PROTOCOL = 1;

  // `title` tells the user which program this is. If the link cannot be opened, the program runs without it.
  explicit Link(const std::string &title) {
    try {
      listenAndAnnounce(title);
    } catch (const std::exception &error) {
      std::fprintf(stderr, "okeditor: the link stays off: %s\n", error.what());
    }
  }
  Link(const Link &) = delete;
  Link &operator=(const Link &) = delete;
  ~Link() {
    hangUp();
    for (const Peer &each : strangers) closeSocket(each.socket);
    if (listening != NO_SOCKET) closeSocket(listening);
    if (file != nullptr) std::fclose(file);
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }

  bool isAttached() const { return client.socket != NO_SOCKET; }

  // Goes on sending, and returns the next request, or an empty string. The request stays until it is answered.
  std::string request(int waitMilliseconds = 0) {
    if (isAttached() && (!flush() || !receive(client, MAX_REQUEST_BYTES, waitMilliseconds))) hangUp();
    admit(isAttached() ? 0 : waitMilliseconds);
    const size_t end = client.received.find('\n');
    return outbox.empty() && end != std::string::npos ? client.received.substr(0, end) : "";
  }

  void answer(const Json &json, const Data &data = {}) {
    client.received.erase(0, client.received.find('\n') + 1);
    send(json, data);
  }

  void refuse(const std::string &reason) { answer(Json().open('{').field("failure", reason).close('}')); }

  // For a program that may exit before it looks at the link again.
  void finishSending() {
    const double end = now() + LONGEST_SENDING_SECONDS;
    while (!outbox.empty() && now() < end && flush()) continue;
  }

private:
  static constexpr size_t MAX_REQUEST_BYTES = size_t{64} << 20, MAX_TOKEN_BYTES = 64, MAX_STRANGERS = 8;
  static constexpr size_t CHUNK_BYTES = 1 << 16;
  static constexpr double SENDING_SECONDS = 0.05, LONGEST_SENDING_SECONDS = 30;

  struct Peer {
    Socket socket = NO_SOCKET;
    std::string received;
  };

  Socket listening = NO_SOCKET;
  Peer client;
  std::deque<Peer> strangers; // They have connected, and have yet to give the token.
  std::string token, outbox;
  size_t sent = 0;
  std::filesystem::path path;
  std::FILE *file = nullptr;

  void listenAndAnnounce(const std::string &title) {
    std::filesystem::path folder = environment("OKEDITOR_LINKS");
    if (folder.empty()) folder = stateFolder() / "okeditor" / "links";
    if (!folder.is_absolute()) throw std::runtime_error("there is no home folder");
    std::filesystem::create_directories(folder);
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
    std::random_device random;
    for (int count = 0; count < 32; count++) token += "0123456789abcdef"[random() & 15];

    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto *generic = reinterpret_cast<sockaddr *>(&address);
#ifdef _WIN32
    int length = sizeof address;
#else
    socklen_t length = sizeof address;
#endif
    if (startSockets()) listening = socket(AF_INET, SOCK_STREAM, 0);
    if (listening == NO_SOCKET) throw std::runtime_error("it gets no socket");
    prepareSocket(listening);
    if (bind(listening, generic, length) != 0 || listen(listening, MAX_STRANGERS) != 0 ||
        getsockname(listening, generic, &length) != 0) {
      throw std::runtime_error("it cannot listen on 127.0.0.1");
    }

    path = folder / (std::to_string(processId()) + "-" + std::to_string(ntohs(address.sin_port)) + ".json");
    file = openAndHold(path);
    if (file == nullptr) throw std::runtime_error("it cannot write " + path.string());
    Json about;
    about.open('{').field("protocol", PROTOCOL).field("port", ntohs(address.sin_port)).field("token", token);
    about.field("tag", environment("OKEDITOR_TAG"));
    std::fputs(about.field("process", processId()).field("title", title).close('}').text.c_str(), file);
    std::fflush(file);
  }

  // Returns false if the peer has gone, or has sent too much.
  static bool receive(Peer &peer, size_t limit, int waitMilliseconds) {
    for (; peer.received.size() <= limit && isReady(peer.socket, POLLIN, waitMilliseconds); waitMilliseconds = 0) {
      std::vector<char> chunk(CHUNK_BYTES);
      const auto count = recv(peer.socket, chunk.data(), CHUNK_BYTES, 0);
      if (count <= 0) return false;
      peer.received.append(chunk.data(), static_cast<size_t>(count));
    }
    return peer.received.size() <= limit;
  }

  void admit(int waitMilliseconds) {
    if (listening != NO_SOCKET && isReady(listening, POLLIN, strangers.empty() ? waitMilliseconds : 0)) {
      if (const Socket socket = accept(listening, nullptr, nullptr); socket != NO_SOCKET) {
        const int on = 1;
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, reinterpret_cast<const char *>(&on), sizeof on);
        prepareSocket(socket);
        strangers.push_back({socket, ""});
      }
    }
    for (size_t left = strangers.size(); left > 0; left--) {
      Peer stranger = strangers.front();
      strangers.pop_front();
      const bool isThere = strangers.size() < MAX_STRANGERS && receive(stranger, MAX_TOKEN_BYTES, 0);
      if (isThere && stranger.received.find('\n') == std::string::npos) {
        strangers.push_back(stranger);
      } else if (isThere && !isAttached() && stranger.received == token + "\n") {
        client = stranger;
        answer(Json().open('{').close('}'));
      } else {
        closeSocket(stranger.socket);
      }
    }
  }

  // An answer is the length of its JSON and of its data, each a little-endian uint32, and then those two.
  void send(const Json &json, const Data &data) {
    for (const size_t length : {json.text.size(), data.bytes.size()}) {
      for (int shift = 0; shift < 32; shift += 8) outbox += static_cast<char>(length >> shift & 255);
    }
    outbox.append(json.text).append(data.bytes);
    if (!flush()) hangUp();
  }

  // Sends for as long as okeditor keeps reading, up to a limit. Returns false if it has gone.
  bool flush() {
    const double end = now() + SENDING_SECONDS;
    while (sent < outbox.size() && now() < end && isReady(client.socket, POLLOUT, sent == 0 ? 0 : 1)) {
      const auto size = static_cast<unsigned>(std::min(outbox.size() - sent, 16 * CHUNK_BYTES));
      const auto count = ::send(client.socket, outbox.data() + sent, size, NO_SIGNAL);
      if (count <= 0) return false;
      sent += static_cast<size_t>(count);
    }
    if (sent == outbox.size()) emptyOutbox();
    return true;
  }

  void emptyOutbox() {
    std::string().swap(outbox);
    sent = 0;
  }

  void hangUp() {
    if (isAttached()) closeSocket(client.socket);
    client = {};
    emptyOutbox();
  }
};

} // namespace okeditor::detail

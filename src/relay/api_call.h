#pragma once

#include "relay/api_request.h"
#include "relay/shared.h"

namespace leasekeeper::relay {

// What is Kubernetes about an exchange, in whichever version of HTTP: whose credentials it has, the keeper's
// say on a Lease, the write fence, the life of a watch, and how a failure looks to the client. A write that
// may have reached the API server is never sent again.
class ApiCall final : public Exchange {
 public:
  // `head` is empty for a request that could not be read, which its connection goes on to refuse.
  static std::shared_ptr<Exchange> begin(Shared& shared, Downstream& client, StreamId stream, Head head);

  ApiCall(Shared& shared, Downstream& client, StreamId stream, Head head);
  ~ApiCall() override;

  void on_response_from_keeper(const Respond& respond);
  void on_first_gate();
  void on_permit_over();
  void check_limits(Time time);
  void end_unread_watch();
  void on_rewind();
  void release();  // if it is held
  void leave_brake_line();

  bool watching() const { return api_.is_watch() && !over(); }
  bool is_open_watch() const { return api_.is_watch() && response.status == 200; }
  std::size_t held() const { return upload.held() + download.held() + kept_.amount(); }
  void shed();  // gives that memory up

 private:
  enum class Stage {
    lease_body,  // reading a call on a Lease, which the keeper needs whole
    with_keeper,
    before_gate,  // a write, while a keeper that has just started finds out whether it leads
    with_pool,
    held,  // a read of a process that is starting, until the API server is ready
    braked,
    sent,
  };

  // A call on a Lease, until the keeper has answered it or has been told its result.
  struct Asked {
    LeaseRequest request;
    std::string content_type;
    std::string reply;
    bool by_stranger = false;  // a write that passes untouched, and of which only the reply is read
  };

  void on_request_data(std::string_view bytes) override;
  void on_request_end() override;
  void on_client_gone() override;
  bool may_send() override;
  void on_unreachable(const std::string& why, DialFailure failure) override;
  void on_no_room() override;
  std::string credentials() const override;
  void on_response(Head head) override;
  void on_response_data(std::string_view bytes) override;
  void on_quiet(const std::string& why) override;
  void on_lost(const std::string& why) override;
  void on_reset(const std::string& why) override;
  void on_declined(const std::string& why) override;
  bool may_be_sent_again() const override;
  void reply(int status, std::string_view body, bool retry) override;
  void on_over() override;

  void admit(Downstream& client);
  void ask_keeper();
  void report_result();
  void pass_on();
  void go_to_pool();
  void set_unanswered(bool is_unanswered);
  void note_priority_level(const Head& head);
  bool passes_fence();
  void recall(const std::string& why);
  void end_watch();
  bool may_end_cleanly() const;
  void turn_away(int status, const std::string& message, bool retry);
  void fail();
  void land();
  void enter(Stage stage);
  void count(int status);
  void note_old_token(int status);
  void forget_request();
  bool is_work() const { return api_.writes && api_.lease_namespace.empty(); }
  const Route& route() const { return shared_.pool->route(); }

  Shared& shared_;
  const RequestId id_;
  ApiRequest api_;
  Stage stage_ = Stage::with_pool;
  Time since_ = now();        // of the stage
  Time body_moved_ = since_;  // the request's
  std::string body_;          // a copy of that, for the keeper, and in case the server declines the request
  Charge kept_;               // for it and the head
  std::unique_ptr<Asked> asked_;
  std::unique_ptr<CollectionTrace> trace_;
  std::string relist_path_;  // as Relists::prepare() gave it
  Time held_until_ = long_ago;
  int declined_ = 0;
  const bool multiplexed_;
  bool lent_ = false;
  bool may_brake_ = false;
  bool is_unanswered_ = false;    // as BrakeLine counts
  bool follows_rewinds_ = false;  // a list or watch of the controller's own
  bool inside_event_ = false;     // of a watch in JSON, where each ends with its line
  bool ends_after_event_ = false;
  bool has_whole_body_ = true;
  bool under_permit_ = false;  // a leader's write, which is not sent once a drain has begun
  bool in_flight_ = false;
  bool delays_drain_ = false;  // and a drain waits for it
};

}  // namespace leasekeeper::relay

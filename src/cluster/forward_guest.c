/* forward_guest.c: does for a tunnel what http/connection.c does for a client's connection. */
#include "cluster/forward_guest.h"

#include "http/exchange.h"

enum { MAX_TURN_BYTES = 1024 * 1024 }; /* Of one reply, before other connections get their share. */

typedef struct {
    hf_guests *all;
    GList link;
    hf_tunnel *tunnel;
    hf_task task;

    /* Lasts for one call. */
    struct {
        uint64_t unread; /* Of the request. */
        bool hurried, hung_up;
        bool answered, last; /* The reply's first part has been begun, and its last. */
        hf_bytes unsent;     /* Of the latest part. */
    } now;

    hf_call call;
} guest;

static void end_call(guest *self, hf_reply_fate fate)
{
    hf_call_end(&self->call, fate);
    memset(&self->now, 0, sizeof self->now);
}

static bool is_idle(const guest *self)
{
    return self->call.now.phase == HF_CALL_IDLE && self->now.unread == 0;
}

/* What the forwarder has not told of a reply, it may have passed on. */
static void dismiss(guest *self, void (*let_go)(hf_tunnel *))
{
    end_call(self, self->now.answered ? HF_REPLY_BROKEN : HF_REPLY_UNSENT);
    hf_call_clear(&self->call);
    let_go(self->tunnel);
    hf_task_cancel(&self->task);
    g_queue_unlink(&self->all->members, &self->link);
    g_free(self);
}

/* Input. Each of these returns how many bytes it has taken. */

static size_t take_request(guest *self, hf_bytes input)
{
    hf_call *call = &self->call;
    hf_bytes rest = {input.data, MIN(input.size, self->now.unread)};
    size_t taken = rest.size;
    hf_call_feed(call, &rest);
    if (call->now.phase == HF_CALL_CHECKING) /* Otherwise the rest is of a call that is refused. */
        taken -= rest.size;
    self->now.unread -= taken;
    return taken;
}

static size_t take_envelope(guest *self, hf_bytes input)
{
    hf_envelope envelope;
    if (input.size < sizeof envelope || !is_idle(self) || self->all->stopping)
        return 0;
    memcpy(&envelope, input.data, sizeof envelope);
    memset(&self->now, 0, sizeof self->now);
    self->now.unread = hf_load_u64(envelope.size);
    self->call.secure = envelope.secure;
    memcpy(self->call.peer, envelope.peer, sizeof envelope.peer - 1);
    return sizeof envelope;
}

static size_t take_note(guest *self, char note)
{
    self->now.hurried |= note == HF_NOTE_HURRY;
    self->now.hung_up |= note == HF_NOTE_HUNG_UP;
    if (note >= HF_NOTE_FATE && note <= HF_NOTE_FATE + HF_REPLY_WRITTEN)
        end_call(self, (hf_reply_fate)(note - HF_NOTE_FATE));
    return 1;
}

static void take_input(guest *self)
{
    hf_bytes input = hf_tunnel_input(self->tunnel);
    for (size_t taken = 1; taken > 0 && input.size > 0; input = hf_after(input, taken)) {
        taken = self->now.unread > 0            ? take_request(self, input)
                : input.data[0] == HF_NOTE_CALL ? take_envelope(self, input)
                                                : take_note(self, input.data[0]);
        hf_tunnel_consume(self->tunnel, taken);
    }
}

/* Output. */

static void add_part_header(guest *self, unsigned flags, size_t size)
{
    hf_part_header header = {.flags = (uint8_t)flags};
    hf_store_u64(header.size, size);
    hf_append(self->tunnel->output, (hf_bytes){(const char *)&header, sizeof header});
}

static void end_unanswered(guest *self, unsigned flags)
{
    add_part_header(self, flags | HF_PART_LAST, 0);
    end_call(self, HF_REPLY_UNSENT);
}

/* False while the reply's source has nothing. */
static bool begin_part(guest *self)
{
    hf_call *call = &self->call;
    if (self->now.answered)
        g_string_truncate(call->reply, 0);
    if (!hf_reply_pull(call))
        hf_stream_abort(&self->tunnel->stream);
    if (self->tunnel->stream.failed || (call->now.source && call->reply->len == 0))
        return false;
    self->now.answered = true;
    self->now.last = !call->now.source;
    self->now.unsent = hf_bytes_of(call->reply);
    add_part_header(self,
                    (self->now.last ? HF_PART_LAST : 0) |
                        (hf_call_needs_listener(call) ? HF_PART_NEEDS_LISTENER : 0) |
                        (call->now.framing == HF_BY_CLOSING ? HF_PART_ENDS_BY_CLOSING : 0),
                    call->reply->len);
    return true;
}

static void write_reply(guest *self)
{
    for (size_t turn_bytes = 0; hf_tunnel_pour(self->tunnel, &self->now.unsent);
         turn_bytes += self->now.unsent.size) {
        if (self->now.last) {
            if (!hf_call_needs_listener(&self->call))
                end_call(self, HF_REPLY_WRITTEN);
            return;
        }
        if (turn_bytes >= MAX_TURN_BYTES) {
            hf_task_yield(self->call.service->runtime, &self->task);
            return;
        }
        if (!begin_part(self))
            return;
    }
}

/* A node without a lease refuses every call, and another is about to have the tenant. */
static bool is_misdirected(const guest *self)
{
    const hf_exchange *now = &self->call.now;
    return now->phase == HF_CALL_MISDIRECTED ||
           (now->refused && !now->handled && !self->now.answered &&
            !hf_cluster_self(self->tunnel->all->cluster));
}

static void serve(guest *self)
{
    hf_call *call = &self->call;
    if (self->now.hurried || self->all->stopping)
        hf_call_hurry(call);
    if (is_misdirected(self))
        end_unanswered(self, HF_PART_DECLINED);
    else if (self->now.hung_up && !self->now.answered && hf_call_needs_listener(call))
        end_unanswered(self, HF_PART_NEEDS_LISTENER);
    else if (call->now.phase == HF_CALL_REPLYING)
        write_reply(self);
}

static void advance(hf_task *task)
{
    guest *self = HF_OWNER(task, guest, task);
    take_input(self);
    if (self->now.unread == 0 && !hf_tunnel_is_lost(self->tunnel))
        serve(self);
    hf_tunnel_flush(self->tunnel);
    if (hf_tunnel_is_lost(self->tunnel)) {
        dismiss(self, hf_tunnel_close);
    } else if (self->all->stopping && is_idle(self)) {
        end_unanswered(self, HF_PART_DECLINED);
        dismiss(self, hf_tunnel_leave);
    }
}

void hf_guests_add(hf_guests *all, hf_service *service, hf_tunnel *tunnel)
{
    guest *self = g_new(guest, 1);
    *self = (guest){all, .link.data = self, .tunnel = tunnel, .task.run = advance};
    g_queue_push_tail_link(&all->members, &self->link);
    hf_call_init(&self->call, service, &self->task);
    self->call.forwarded = true;
    tunnel->wake = &self->task;
}

void hf_guests_stop(hf_guests *all)
{
    all->stopping = true;
    for (GList *link = all->members.head; link; link = link->next) {
        guest *self = link->data;
        hf_task_soon(self->call.service->runtime, &self->task);
    }
}

void hf_guests_cut_off(hf_guests *all)
{
    for (guest *self; (self = g_queue_peek_head(&all->members));)
        dismiss(self, hf_tunnel_close);
}

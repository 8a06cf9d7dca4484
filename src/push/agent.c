/* libcurl withdraws a socket after each request and offers it again for the next. A libuv watcher
 * for each would cost an allocation and several system calls every time, so the sockets go in an
 * epoll set of their own, and libuv watches that. */
#include "push/agent.h"

#include "push/deny.h"

#include <curl/curl.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    EVENTS_PER_TURN = 128,
    IDLE_MS = 60000,
    CONNECT_TIMEOUT_MS = 10000,
    MAX_IDLE_CONNECTIONS = 1000,
    KEPT_BODY_BYTES = 64 * 1024,
    READ_BODY_BYTES = 1024 * 1024, /* Past this, a new connection is cheaper than reading on. */
};

struct hf_network {
    hf_runtime *runtime;
    const GArray *deny_list;
    int epoll;
    uv_poll_t watcher;
    GHashTable *agents; /* By the sockets in the epoll set. */
    size_t connections, max_connections;
    GHashTable *idle; /* The agents that have no request, and may have connections. */
};

struct hf_agent {
    hf_network *network;
    hf_bytes ca;
    int64_t timeout_ms;
    CURLM *multi; /* NULL while it rests. */
    int ca_file;  /* libcurl caches certificates only if they come from a file. */
    GQueue busy, spare;
    hf_task timer, rest;
};

/* An easy handle, which serves one request after another. */
typedef struct {
    hf_agent *agent;
    CURL *easy;
    GList link;
    hf_fetch *fetch;
    GArray *headers; /* The nodes of a curl_slist. */
    GString *body;
    size_t body_bytes;
    bool denied, crowded;
    int sendings;
    char failure[CURL_ERROR_SIZE];
} handle;

static gboolean rest_soon(void *key, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
    hf_agent *agent = key;
    hf_task_soon(agent->network->runtime, &agent->rest);
    return true;
}

static curl_socket_t open_socket(void *context, G_GNUC_UNUSED curlsocktype purpose,
                                 struct curl_sockaddr *peer)
{
    handle *self = context;
    hf_network *network = self->agent->network;
    self->denied = hf_is_denied(network->deny_list, &peer->addr);
    self->crowded = !self->denied && network->connections >= network->max_connections;
    if (self->crowded)
        g_hash_table_foreach_remove(network->idle, rest_soon, NULL);
    if (self->denied || self->crowded)
        return CURL_SOCKET_BAD;
    curl_socket_t opened = socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
    network->connections += opened != CURL_SOCKET_BAD;
    return opened;
}

static int close_socket(void *network, curl_socket_t socket)
{
    ((hf_network *)network)->connections--;
    return close(socket);
}

static size_t take_body(const char *data, G_GNUC_UNUSED size_t one, size_t size, void *context)
{
    handle *self = context;
    hf_append(self->body, (hf_bytes){data, MIN(size, KEPT_BODY_BYTES - self->body->len)});
    self->body_bytes += size;
    return self->body_bytes <= READ_BODY_BYTES ? size : 0;
}

static int before_sending(void *context, G_GNUC_UNUSED char *peer, G_GNUC_UNUSED char *local,
                          G_GNUC_UNUSED int peer_port, G_GNUC_UNUSED int local_port)
{
    handle *self = context;
    return ++self->sendings > 1 && self->fetch->stops_at_resend ? CURL_PREREQFUNC_ABORT
                                                                : CURL_PREREQFUNC_OK;
}

/* If the file cannot be made, nothing is trusted. */
static void trust_only_own_ca(hf_agent *agent, CURL *easy)
{
    if (agent->ca_file < 0) {
        agent->ca_file = memfd_create("ca", MFD_CLOEXEC);
        if (write(agent->ca_file, agent->ca.data, agent->ca.size) != (ssize_t)agent->ca.size) {
            close(agent->ca_file);
            agent->ca_file = -1;
        }
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", agent->ca_file);
    curl_easy_setopt(easy, CURLOPT_CAINFO, path);
}

static handle *handle_new(hf_agent *agent)
{
    handle *self = g_new(handle, 1);
    CURL *easy = curl_easy_init();
    HF_ASSERT(easy);
    *self = (handle){.agent = agent,
                     .easy = easy,
                     .link.data = self,
                     .headers = g_array_new(false, false, sizeof(struct curl_slist)),
                     .body = g_string_new(NULL)};
    curl_easy_setopt(easy, CURLOPT_PRIVATE, self);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, self->failure);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, self);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, self);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, agent->network);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* Or a time-out waits for the resolver. */
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)agent->timeout_ms);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "Holdfast/" HF_VERSION);
    /* A bundle is enough. The directory has the same certificates, and is read for each
     * connection. */
    if (agent->ca.data || curl_version_info(CURLVERSION_NOW)->cainfo)
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    if (agent->ca.data)
        trust_only_own_ca(agent, easy);
    return self;
}

static void free_handles(hf_agent *agent, GQueue *handles)
{
    for (GList *link; (link = g_queue_pop_head_link(handles));) {
        handle *self = link->data;
        curl_multi_remove_handle(agent->multi, self->easy);
        curl_easy_cleanup(self->easy);
        g_array_unref(self->headers);
        g_string_free(self->body, true);
        g_free(self);
    }
}

static bool may_have_been_sent(const handle *self, CURLcode code)
{
    /* These can follow a first try on a connection that the peer had closed. */
    if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT ||
        code == CURLE_SSL_CONNECT_ERROR || code == CURLE_PEER_FAILED_VERIFICATION)
        return false;
    long bytes = 0;
    curl_easy_getinfo(self->easy, CURLINFO_REQUEST_SIZE, &bytes);
    return bytes > 0;
}

/* A status stands even if the body behind it does not arrive. */
static hf_answer answer_of(const handle *self, CURLcode code)
{
    long status = 0;
    curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200 && self->denied && code == CURLE_COULDNT_CONNECT)
        return (hf_answer){.failure = "the host's address is on the deny list (push-deny)"};
    if (status < 200 && self->crowded && code == CURLE_COULDNT_CONNECT)
        return (hf_answer){.failure = "the server has as many outgoing connections as its limit "
                                      "on open files allows",
                           .crowded = true};
    if (status < 200)
        return (hf_answer){.failure = self->failure[0] ? self->failure : curl_easy_strerror(code),
                           .sent = may_have_been_sent(self, code),
                           .interrupted = code == CURLE_ABORTED_BY_CALLBACK};

    hf_answer answer = {.status = (int)status, .sent = true, .body = hf_bytes_of(self->body)};
    struct curl_header *header = NULL;
    if (status >= 300 &&
        curl_easy_header(self->easy, "Retry-After", 0, CURLH_HEADER, -1, &header) == CURLHE_OK)
        answer.retry_after = hf_text(header->value);
    return answer;
}

static void finish(hf_agent *agent, CURL *easy, CURLcode code)
{
    char *private = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &private);
    handle *self = (void *)private;
    hf_answer answer = answer_of(self, code);
    curl_multi_remove_handle(agent->multi, easy);
    self->fetch->done(self->fetch, &answer);
    g_queue_unlink(&agent->busy, &self->link);
    g_queue_push_head_link(&agent->spare, &self->link);
    if (agent->busy.length > 0)
        return;
    g_hash_table_add(agent->network->idle, agent);
    hf_task_after(agent->network->runtime, &agent->rest, IDLE_MS);
}

static void act(hf_agent *agent, curl_socket_t socket, int events)
{
    int count = 0;
    curl_multi_socket_action(agent->multi, socket, events, &count);
    for (const CURLMsg *news; (news = curl_multi_info_read(agent->multi, &count));)
        finish(agent, news->easy_handle, news->data.result);
}

static void on_sockets_ready(uv_poll_t *watcher, G_GNUC_UNUSED int status, G_GNUC_UNUSED int events)
{
    hf_network *network = HF_OWNER(watcher, hf_network, watcher);
    struct epoll_event ready[EVENTS_PER_TURN];
    int count = epoll_wait(network->epoll, ready, EVENTS_PER_TURN, 0);
    for (int i = 0; i < count; i++) {
        int socket = ready[i].data.fd;
        hf_agent *agent = g_hash_table_lookup(network->agents, GINT_TO_POINTER(socket));
        if (agent)
            act(agent, socket,
                (ready[i].events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
                    (ready[i].events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
    }
}

/* A socket that cannot be watched ends in its request's time-out. */
static int watch_socket(G_GNUC_UNUSED CURL *easy, curl_socket_t socket, int what, void *context,
                        G_GNUC_UNUSED void *socket_context)
{
    hf_agent *agent = context;
    hf_network *network = agent->network;
    struct epoll_event event = {.events = (what & CURL_POLL_IN ? EPOLLIN : 0) |
                                          (what & CURL_POLL_OUT ? EPOLLOUT : 0),
                                .data.fd = socket};
    if (what == CURL_POLL_REMOVE) {
        g_hash_table_remove(network->agents, GINT_TO_POINTER(socket));
        epoll_ctl(network->epoll, EPOLL_CTL_DEL, socket, NULL);
    } else if (g_hash_table_insert(network->agents, GINT_TO_POINTER(socket), agent) ||
               epoll_ctl(network->epoll, EPOLL_CTL_MOD, socket, &event) < 0) {
        epoll_ctl(network->epoll, EPOLL_CTL_ADD, socket, &event);
    }
    return 0;
}

static int set_timer(G_GNUC_UNUSED CURLM *multi, long delay_ms, void *context)
{
    hf_agent *agent = context;
    if (delay_ms < 0)
        hf_task_cancel(&agent->timer);
    else if (delay_ms == 0)
        hf_task_yield(agent->network->runtime, &agent->timer);
    else
        hf_task_after(agent->network->runtime, &agent->timer, delay_ms);
    return 0;
}

static void on_timer(hf_task *task)
{
    act(HF_OWNER(task, hf_agent, timer), CURL_SOCKET_TIMEOUT, 0);
}

static void wake(hf_agent *agent)
{
    agent->multi = curl_multi_init();
    HF_ASSERT(agent->multi);
    curl_multi_setopt(agent->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(agent->multi, CURLMOPT_SOCKETDATA, agent);
    curl_multi_setopt(agent->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(agent->multi, CURLMOPT_TIMERDATA, agent);
    curl_multi_setopt(agent->multi, CURLMOPT_MAXCONNECTS, (long)MAX_IDLE_CONNECTIONS);
}

static gboolean is_same(G_GNUC_UNUSED void *socket, void *agent, void *other)
{
    return agent == other;
}

static void rest(hf_task *task)
{
    hf_agent *agent = HF_OWNER(task, hf_agent, rest);
    free_handles(agent, &agent->busy);
    free_handles(agent, &agent->spare);
    g_clear_pointer(&agent->multi, curl_multi_cleanup);
    g_hash_table_foreach_remove(agent->network->agents, is_same, agent);
    g_hash_table_remove(agent->network->idle, agent);
    if (agent->ca_file >= 0)
        close(agent->ca_file);
    agent->ca_file = -1;
    hf_task_cancel(&agent->timer);
    hf_task_cancel(&agent->rest);
}

hf_agent *hf_agent_new(hf_network *network, hf_bytes ca, int64_t timeout_ms)
{
    hf_agent *agent = g_new(hf_agent, 1);
    *agent = (hf_agent){.network = network,
                        .ca = ca,
                        .timeout_ms = timeout_ms,
                        .ca_file = -1,
                        .timer.run = on_timer,
                        .rest.run = rest};
    return agent;
}

void hf_agent_free(hf_agent *agent)
{
    rest(&agent->rest);
    g_free(agent);
}

static struct curl_slist *list_headers(GArray *nodes, hf_bytes lines)
{
    /* With no value, a header of libcurl's own is left out. */
    struct curl_slist node = {.data = (char *)"Expect:"};
    g_array_append_val(g_array_set_size(nodes, 0), node);
    for (size_t at = 0; at < lines.size; at += strlen(node.data) + 1) {
        node.data = (char *)lines.data + at;
        g_array_append_val(nodes, node);
    }
    struct curl_slist *list = &g_array_index(nodes, struct curl_slist, 0);
    for (guint i = 1; i < nodes->len; i++)
        list[i - 1].next = &list[i];
    return list;
}

void hf_agent_start(hf_agent *agent, hf_fetch *fetch)
{
    if (!agent->multi)
        wake(agent);
    if (agent->busy.length == 0)
        g_hash_table_remove(agent->network->idle, agent);
    hf_task_cancel(&agent->rest);
    handle *self =
        agent->spare.head ? g_queue_pop_head_link(&agent->spare)->data : handle_new(agent);
    g_queue_push_tail_link(&agent->busy, &self->link);
    self->fetch = fetch;
    self->denied = self->crowded = false;
    self->failure[0] = '\0';
    self->body_bytes = 0;
    self->sendings = 0;
    g_string_truncate(self->body, 0);

    CURL *easy = self->easy;
    if (agent->ca.data && agent->ca_file < 0)
        trust_only_own_ca(agent, easy);
    curl_easy_setopt(easy, CURLOPT_URL, fetch->url);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, fetch->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, list_headers(self->headers, fetch->headers));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)fetch->body.size);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, fetch->body.size > 0 ? fetch->body.data : "");
    CURLMcode code = curl_multi_add_handle(agent->multi, easy);
    HF_ASSERT(code == CURLM_OK);
}

hf_network *hf_network_new(uv_loop_t *loop, hf_runtime *runtime, const GArray *deny_list,
                           size_t max_connections, hf_err *err)
{
    hf_network *network = g_new(hf_network, 1);
    *network = (hf_network){runtime, deny_list, .epoll = epoll_create1(EPOLL_CLOEXEC),
                            .max_connections = max_connections};
    int status =
        network->epoll < 0 ? -errno : uv_poll_init(loop, &network->watcher, network->epoll);
    if (status < 0) {
        hf_err_set(err, HF_E_IO, "cannot watch outgoing connections: %s", uv_strerror(status));
        close(network->epoll);
        g_free(network);
        return NULL;
    }
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    HF_ASSERT(code == CURLE_OK);
    network->agents = g_hash_table_new(NULL, NULL);
    network->idle = g_hash_table_new(NULL, NULL);
    uv_poll_start(&network->watcher, UV_READABLE, on_sockets_ready);
    return network;
}

static void on_closed(uv_handle_t *watcher)
{
    hf_network *network = HF_OWNER(watcher, hf_network, watcher);
    close(network->epoll);
    g_hash_table_unref(network->agents);
    g_hash_table_unref(network->idle);
    g_free(network);
}

void hf_network_free(hf_network *network)
{
    uv_close((uv_handle_t *)&network->watcher, on_closed);
}

hf_runtime *hf_network_runtime(const hf_network *network)
{
    return network->runtime;
}

/* audit.c: a page of the audit log, whose entries are messages with nothing but properties. */
#include "api/native/handlers.h"

#include "api/native/page.h"
#include "api/native/reach.h"
#include "api/native/request.h"
#include "api/native/writer.h"

static void write_entry(GString *out, const hf_user *user, const hf_queued *queued)
{
    hf_write_open(out, NULL, '{');
    hf_write_id(out, "id", queued->id);
    if (queued->damaged)
        hf_write_bool(out, "damaged", true);
    else
        hf_write_integer(out, "at", queued->message.timestamp_ms);
    hf_bytes properties = queued->message.properties;
    hf_bytes name;
    for (hf_value value; hf_properties_next(&properties, &name, &value);) {
        hf_write_name(out, name);
        if (value.type == HF_STRING) {
            g_autofree char *text = hf_native_shown_text(user, value.string);
            hf_write_string(out, NULL, hf_text(text));
        } else {
            hf_write_integer(out, NULL, value.integer);
        }
    }
    hf_write_close(out, '}');
}

static hf_bytes text_of(const hf_queued *entry, hf_bytes wanted)
{
    hf_bytes properties = entry->message.properties;
    hf_bytes name;
    for (hf_value value; hf_properties_next(&properties, &name, &value);) {
        if (value.type == HF_STRING && hf_bytes_equal(name, wanted))
            return value.string;
    }
    return (hf_bytes){0};
}

/* Patterns speak of destinations, so a user, tenant or listener whose name fits them is no match.
 */
static bool is_within_reach(const hf_call *call, const hf_queued *entry)
{
    hf_bytes action = text_of(entry, HF_LITERAL("action"));
    const char *const *suffix = HF_NAMES("-user", "-tenant", "-listener");
    while (*suffix && !hf_ends_ignoring_case(action, hf_text(*suffix)))
        suffix++;
    hf_bytes destination = text_of(entry, HF_LITERAL("destination"));
    return !*suffix && destination.data && hf_user_reaches(hf_call_user(call), destination);
}

bool hf_native_list_audit(hf_call *call, hf_err *err)
{
    hf_page_form form = {"entries", HF_NEWEST_FIRST, .write = write_entry};
    if (!hf_user_may_manage(hf_call_user(call), hf_tenant_name(hf_call_tenant(call)), err))
        form.admits = is_within_reach;
    return hf_native_reply_log_page(call, HF_AUDIT_LOG, form, err);
}

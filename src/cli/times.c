#include "cli/times.h"

#include "base/text.h"
#include "server/units.h"

#include <inttypes.h>

/* With fewer it would be before March 1973, and is more likely seconds or a date run together. */
enum { LEAST_EPOCH_DIGITS = 12, MONTHS = 12 };

static const char date_pattern[] =
    "^(?<first>\\d{1,4})[-/.](?<second>\\d{1,2})[-/.](?<third>\\d{1,4})"
    "(?:(?:T| +)(?<hour>\\d{1,2}):(?<minute>\\d\\d)(?<seconds>:\\d\\d(?:[.,]\\d+)?)?)?"
    " *(?:(?<utc>Z|UTC)|(?<offset>[-+]\\d\\d(?::?\\d\\d)?))?$";

/* Empty if that part was left out. */
static hf_bytes part(const GMatchInfo *match, const char *name)
{
    int start = -1;
    int end = -1;
    if (!g_match_info_fetch_named_pos(match, name, &start, &end) || start < 0)
        return HF_LITERAL("");
    return (hf_bytes){g_match_info_get_string(match) + start, (size_t)(end - start)};
}

static int number(const GMatchInfo *match, const char *name)
{
    return (int)g_ascii_strtoll(part(match, name).data, NULL, 10);
}

/* Appends the day as ISO 8601 has it. */
static bool append_day(GString *iso, const GMatchInfo *match, hf_err *err)
{
    const char *text = g_match_info_get_string(match);
    int first = number(match, "first");
    int second = number(match, "second");
    int third = number(match, "third");
    if (part(match, "first").size == 4) {
        g_string_append_printf(iso, "%04d-%02d-%02d", first, second, third);
        return true;
    }
    if (part(match, "third").size != 4)
        return hf_fail(err, HF_E_INVALID,
                       "'%.100s' is ambiguous: which part is the year? Write YYYY-MM-DD", text);
    if (first != second && MAX(first, second) <= MONTHS)
        return hf_fail(err, HF_E_INVALID,
                       "'%.100s' is ambiguous: the day or the month could come first; write "
                       "%04d-%02d-%02d or %04d-%02d-%02d",
                       text, third, second, first, third, first, second);
    g_string_append_printf(iso, "%04d-%02d-%02d", third, MIN(first, second), MAX(first, second));
    return true;
}

static bool read_date(const GMatchInfo *match, int64_t *epoch_ms, hf_err *err)
{
    g_autoptr(GString) iso = g_string_new(NULL);
    if (!append_day(iso, match, err))
        return false;
    g_string_append_printf(iso, "T%02d:%02d", number(match, "hour"), number(match, "minute"));
    hf_append(iso, part(match, "seconds").size > 0 ? part(match, "seconds") : HF_LITERAL(":00"));
    hf_append(iso, part(match, "utc").size > 0 ? HF_LITERAL("Z") : part(match, "offset"));

    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(iso->str, local);
    if (!moment)
        return hf_fail(err, HF_E_INVALID, "there is no such day or time as '%.100s'",
                       g_match_info_get_string(match));
    *epoch_ms = g_date_time_to_unix(moment) * 1000 + g_date_time_get_microsecond(moment) / 1000;
    return true;
}

static bool read_epoch(const char *digits, int64_t *epoch_ms, hf_err *err)
{
    if (strlen(digits) < LEAST_EPOCH_DIGITS && !g_str_equal(digits, "0"))
        return hf_fail(err, HF_E_INVALID,
                       "'%s' is too small for epoch milliseconds; add 000 to epoch seconds, a unit "
                       "to a duration, or dashes to a date",
                       digits);
    return hf_parse_integer(hf_text(digits), "a time", 0, INT64_MAX, epoch_ms, err);
}

static bool read_time_ago(char *text, int64_t *epoch_ms, hf_err *err)
{
    size_t size = strlen(text);
    if (size > strlen("ago") && g_ascii_strcasecmp(text + size - strlen("ago"), "ago") == 0)
        text[size - strlen("ago")] = '\0';
    int64_t ago_ms = 0;
    if (!hf_parse_duration(text, &ago_ms, err))
        return false;
    *epoch_ms = MAX(g_get_real_time() / 1000 - ago_ms, 0);
    return true;
}

bool hf_parse_time(const char *text, int64_t *epoch_ms, hf_err *err)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    if (*trimmed && strspn(trimmed, "0123456789") == strlen(trimmed))
        return read_epoch(trimmed, epoch_ms, err);

    g_autoptr(GRegex) date = g_regex_new(date_pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(date, trimmed, 0, &match))
        return read_date(match, epoch_ms, err);
    return read_time_ago(trimmed, epoch_ms, err) ||
           hf_fail(err, HF_E_INVALID,
                   "'%.100s' is not a time such as 2027-03-04, '2027-03-04 15:30', 2h (ago) or "
                   "epoch milliseconds",
                   text);
}

char *hf_format_time(int64_t epoch_ms)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_local(epoch_ms / 1000);
    return moment ? g_date_time_format_iso8601(moment) : g_strdup_printf("%" PRId64, epoch_ms);
}

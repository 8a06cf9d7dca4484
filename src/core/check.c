#include "core/check.h"

#include "base/printable.h"
#include "base/text.h"
#include "core/registry_owner.h"
#include "core/salvage.h"

#define DRAFT_NAME "draft"
#define READY_SUFFIX \
    ".ready" /* Of a draft that is whole, and is to take the place of its namesake. */

typedef enum { CHECKING, REPAIRING, RESTORING } purpose;

typedef struct {
    hf_check *check;
    hf_disk *disk;
    hf_storage *storage; /* On that disk. */
    purpose purpose;
    hf_salvage *system;
    hf_err *err;
} pass;

static GPtrArray *list(const pass *self, const char *path)
{
    return hf_disk_list(self->disk, path, self->err);
}

static bool has_files(const pass *self, const char *path, bool *has)
{
    g_autoptr(GPtrArray) names = list(self, path);
    *has = names && names->len > 0;
    return names != NULL;
}

static char *source_of(const pass *self, const char *directory)
{
    return g_build_filename(self->purpose == RESTORING ? HF_UNPACKED_DIRECTORY : "", directory,
                            NULL);
}

static hf_journal_conf journal_at(const pass *self, const char *path, const char *title)
{
    return (hf_journal_conf){.runtime = self->check->runtime,
                             .storage = self->storage,
                             .path = path,
                             .name = title,
                             .segment_bytes = self->check->segment_bytes};
}

/* The report. */

static GPtrArray *describe(const hf_salvage *salvage, const char *title)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    const char *verdict = hf_salvage_is_damaged(salvage) ? "DAMAGED" : "whole";
    if (salvage->tenant)
        hf_found(lines, "%s: %s, with %zu message%s in %zu destination%s", title, verdict,
                 salvage->messages, hf_plural(salvage->messages), salvage->destinations,
                 hf_plural(salvage->destinations));
    else
        hf_found(lines, "%s: %s", title, verdict);
    for (guint i = 0; i < salvage->found.damage->len; i++)
        hf_found(lines, "  %s", (char *)salvage->found.damage->pdata[i]);
    for (guint i = 0; i < salvage->found.notes->len; i++)
        hf_found(lines, "  note: %s", (char *)salvage->found.notes->pdata[i]);
    return lines;
}

static void say_all(const pass *self, const GPtrArray *lines)
{
    for (guint i = 0; i < lines->len; i++)
        self->check->say(self->check, lines->pdata[i]);
}

static bool save_report(const pass *self, const char *path, const GPtrArray *lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *line = hf_printable(hf_text(lines->pdata[i]));
        g_string_append_printf(text, "%s\n", line);
    }
    return hf_disk_save(self->disk, path, hf_bytes_of(text), self->err);
}

/* Replacing a journal. */

static bool move(const pass *self, const char *from, const char *to)
{
    g_autofree char *old_parent = g_path_get_dirname(from);
    g_autofree char *new_parent = g_path_get_dirname(to);
    return self->disk->rename(self->disk, from, to, self->err) &&
           self->disk->sync_directory(self->disk, new_parent, self->err) &&
           self->disk->sync_directory(self->disk, old_parent, self->err);
}

static bool write_draft(const pass *self, hf_salvage *salvage, const char *path, const char *title)
{
    hf_journal_conf conf = journal_at(self, path, title);
    if (hf_salvage_write(salvage, &conf, self->err)) {
        g_autoptr(hf_salvage) again =
            (salvage->tenant ? hf_salvage_tenant : hf_salvage_system)(conf, self->err);
        if (again && !hf_salvage_is_damaged(again))
            return true;
        if (again)
            hf_err_set(self->err, HF_E_DAMAGED, "the copy is damaged too: %s",
                       (char *)again->found.damage->pdata[0]);
    }
    hf_err ignored; /* It may be what fills the disk. The next try removes it otherwise. */
    hf_remove_journal(self->disk, path, &ignored);
    return hf_wrap(self->err, "cannot write %s anew", title);
}

/* A path in the directory for originals that neither they nor a report have taken. */
static char *choose_kept_path(const pass *self, const char *base)
{
    g_autoptr(GPtrArray) taken = list(self, HF_DAMAGED_DIRECTORY);
    for (unsigned number = 1; taken; number++) {
        g_autofree char *name = g_strdup_printf("%s.%u", base, number);
        g_autofree char *report = g_strconcat(name, ".txt", NULL);
        if (!hf_has_name(taken, name) && !hf_has_name(taken, report))
            return g_build_filename(HF_DAMAGED_DIRECTORY, name, NULL);
    }
    return NULL;
}

static bool make_directory(const pass *self, const char *path)
{
    return self->disk->make_directory(self->disk, path, self->err) &&
           self->disk->sync_directory(self->disk, ".", self->err);
}

/* The loss is on record before the damage is out of sight. */
static bool repair(const pass *self, hf_salvage *salvage, const char *directory, const char *title,
                   GPtrArray *lines)
{
    const char *draft = HF_DAMAGED_DIRECTORY "/" DRAFT_NAME;
    g_autofree char *base = g_path_get_basename(directory);
    g_autofree char *ready = g_strconcat(HF_DAMAGED_DIRECTORY "/", base, READY_SUFFIX, NULL);
    g_autofree char *kept = choose_kept_path(self, base);
    g_autofree char *report = g_strconcat(kept, ".txt", NULL);
    bool has_originals = false;
    if (!kept || !has_files(self, directory, &has_originals) ||
        !make_directory(self, HF_DAMAGED_DIRECTORY) ||
        (salvage->tenant && !make_directory(self, HF_TENANTS_DIRECTORY)) ||
        !write_draft(self, salvage, draft, title) || !save_report(self, report, lines) ||
        !move(self, draft, ready) || (has_originals && !move(self, directory, kept)) ||
        !move(self, ready, directory))
        return false;
    if (has_originals)
        hf_found(lines, "  repaired; the originals are in %s, and this list in %s", kept, report);
    else
        hf_found(lines, "  made anew; this list is in %s", report);
    return true;
}

static bool install(const pass *self, hf_salvage *salvage, const char *directory, const char *title)
{
    const char *draft = HF_UNPACKED_DIRECTORY "/" DRAFT_NAME;
    g_autofree char *source = source_of(self, directory);
    salvage->found.doubtful_id = UINT64_MAX;
    return write_draft(self, salvage, draft, title) &&
           hf_remove_journal(self->disk, source, self->err) && move(self, draft, directory);
}

/* A draft that is ready counts only if its place is empty: otherwise a server may have gone on. */
static bool finish_swap(const pass *self, const char *name)
{
    g_autofree char *ready = g_build_filename(HF_DAMAGED_DIRECTORY, name, NULL);
    g_autofree char *base = g_strndup(name, strlen(name) - strlen(READY_SUFFIX));
    g_autofree char *directory = g_build_filename(
        g_str_equal(base, HF_SYSTEM_DIRECTORY) ? "" : HF_TENANTS_DIRECTORY, base, NULL);
    bool is_taken = false;
    if (!has_files(self, directory, &is_taken))
        return false;
    if (self->purpose == CHECKING)
        return is_taken || hf_fail(self->err, HF_E_DAMAGED,
                                   "a repair of %s was cut short; run it again", directory);
    if (is_taken)
        return hf_remove_journal(self->disk, ready, self->err);
    g_autofree char *line = g_strdup_printf(
        "finished a repair of %s that was cut short; its loss is listed in " HF_DAMAGED_DIRECTORY,
        directory);
    self->check->say(self->check, line);
    self->check->damaged++;
    return move(self, ready, directory);
}

static bool finish_swaps(const pass *self)
{
    g_autoptr(GPtrArray) names = list(self, HF_DAMAGED_DIRECTORY);
    for (guint i = 0; names && i < names->len; i++) {
        if (g_str_has_suffix(names->pdata[i], READY_SUFFIX) && !finish_swap(self, names->pdata[i]))
            return false;
    }
    return names != NULL;
}

/* The journals, one at a time. */

static bool conclude(const pass *self, hf_salvage *salvage, const char *directory,
                     const char *title)
{
    g_autoptr(GPtrArray) lines = describe(salvage, title);
    bool done = true;
    if (self->purpose == RESTORING)
        done = install(self, salvage, directory, title);
    else if (self->purpose == REPAIRING && hf_salvage_is_damaged(salvage))
        done = repair(self, salvage, directory, title, lines);
    self->check->damaged += hf_salvage_is_damaged(salvage);
    say_all(self, lines);
    return done;
}

static hf_salvage *read_tenant(const pass *self, const char *directory, const char *title)
{
    g_autofree char *source = source_of(self, directory);
    return hf_salvage_tenant(journal_at(self, source, title), self->err);
}

static bool check_listed(const pass *self, GHashTable *listed)
{
    const hf_catalog *catalog = hf_registry_catalog(self->system->registry);
    for (const char *key = NULL; (key = hf_catalog_next(catalog, HF_TENANT_PREFIX, key));) {
        const char *directory = hf_tenant_entry_directory(hf_catalog_get(catalog, key));
        g_autofree char *title = hf_tenant_title(key + strlen(HF_TENANT_PREFIX));
        g_autofree char *made_for = directory ? hf_tenant_name_in(directory) : NULL;
        if (!made_for)
            return hf_fail(self->err, HF_E_DAMAGED, "%s has no proper directory", title);
        g_hash_table_add(listed, g_strdup(directory));
        g_autoptr(hf_salvage) salvage = read_tenant(self, directory, title);
        if (!salvage || !conclude(self, salvage, directory, title))
            return false;
    }
    return true;
}

/* Returns the name that it gets, which the caller frees. */
static char *list_again(const pass *self, const char *directory, const char *old_name)
{
    hf_catalog *catalog = hf_registry_catalog(self->system->registry);
    g_autofree char *key = g_strconcat(HF_TENANT_PREFIX, old_name, NULL);
    for (unsigned number = 1; hf_catalog_get(catalog, key); number++) {
        g_free(key);
        key = g_strdup_printf(HF_TENANT_PREFIX "recovered-%u", number);
    }
    g_autoptr(json_object) entry = hf_tenant_entry(directory);
    HF_ASSERT(hf_catalog_apply(catalog, self->system->journal, hf_text(key), hf_json_text(entry),
                               self->err));
    char *name = g_strdup(key + strlen(HF_TENANT_PREFIX));
    hf_found(self->system->found.damage, "it does not list %s; a repair adds that as tenant '%s'",
             directory, name);
    return name;
}

/* A crash while a tenant is made or deleted leaves a directory with no destinations. */
static bool check_unlisted(const pass *self, const char *directory, const char *old_name)
{
    g_autoptr(hf_salvage) salvage = read_tenant(self, directory, directory);
    if (!salvage)
        return false;
    if (salvage->destinations == 0 && !self->system->found.has_gaps) {
        hf_found(self->system->found.notes, "%s is of no tenant and holds nothing", directory);
        return true;
    }
    g_autofree char *name = list_again(self, directory, old_name);
    g_autofree char *title = hf_tenant_title(name);
    return conclude(self, salvage, directory, title);
}

static bool check_tenants(const pass *self)
{
    g_autofree char *parent = source_of(self, HF_TENANTS_DIRECTORY);
    g_autoptr(GPtrArray) names = list(self, parent);
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!names || !check_listed(self, listed))
        return false;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *directory = g_build_filename(HF_TENANTS_DIRECTORY, names->pdata[i], NULL);
        g_autofree char *name = hf_tenant_name_in(directory);
        if (name && !g_hash_table_contains(listed, directory) &&
            !check_unlisted(self, directory, name))
            return false;
    }
    return true;
}

static bool check_is_data_directory(const pass *self)
{
    bool has_system = false;
    g_autoptr(GPtrArray) tenants = list(self, HF_TENANTS_DIRECTORY);
    if (!tenants || !has_files(self, HF_SYSTEM_DIRECTORY, &has_system))
        return false;
    if (!has_system && hf_has_name(tenants, HF_UNPACKED_NAME))
        return hf_fail(self->err, HF_E_DAMAGED,
                       "a restore was cut short; empty the directory and restore again");
    return has_system || tenants->len > 0 ||
           hf_fail(self->err, HF_E_DAMAGED,
                   "it has neither a system journal nor tenants; is it a data directory?");
}

/* The system journal comes last: its tenants must be in place before it is. */
static bool run(hf_check *check, purpose aim, hf_err *err)
{
    hf_files files = hf_files_on(check->disk);
    pass self = {check, check->disk, &files.storage, aim, .err = err};
    check->damaged = 0;
    if (aim != RESTORING && !(finish_swaps(&self) && check_is_data_directory(&self)))
        return false;
    g_autofree char *source = source_of(&self, HF_SYSTEM_DIRECTORY);
    g_autoptr(hf_salvage) system =
        hf_salvage_system(journal_at(&self, source, HF_SYSTEM_TITLE), err);
    self.system = system;
    return system && check_tenants(&self) &&
           conclude(&self, system, HF_SYSTEM_DIRECTORY, HF_SYSTEM_TITLE);
}

bool hf_check_data(hf_check *check, hf_err *err)
{
    return run(check, CHECKING, err);
}

bool hf_repair_data(hf_check *check, hf_err *err)
{
    return run(check, REPAIRING, err);
}

bool hf_install_unpacked(hf_check *check, hf_err *err)
{
    return run(check, RESTORING, err);
}

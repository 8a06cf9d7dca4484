#include "simulation/model.h"

static bool has_passed(const model *world, int64_t time_ms)
{
    return time_ms != 0 && time_ms <= world->now_ms;
}

static bool has_expired(const model *world, const modelled *self)
{
    return !self->is.lease && has_passed(world, self->is.expires_ms);
}

static modelled gone(modelled self)
{
    self.is.place = NOWHERE;
    return self;
}

static modelled returned(modelled self)
{
    self.is.lease = 0;
    self.is.due_ms = 0;
    self.is.redelivered = true;
    self.session = 0;
    self.taken = self.alone = false;
    self.verdict = NO_VERDICT;
    return self;
}

static modelled arrived(modelled self, place where)
{
    self.is.place = where;
    self.is.position = AT_THE_END;
    self.is.suspect = self.selected = false;
    self.entry_key = 0;
    return self;
}

/* Appends what becomes of a failed message: kept is what stays, if it is not dead-lettered. */
static modelled *add_failure(const model *world, modelled kept, bool spent, modelled *out)
{
    if (!spent || kept.is.place == STORE || kept.is.origin != NOWHERE) {
        *out++ = kept;
        return out;
    }
    if (world->disk_may_be_full)
        *out++ = kept;
    *out = arrived(kept, world->places[kept.is.place].dead_letters);
    out->is.origin = kept.is.place;
    out->is.origin_position = kept.is.position;
    out->is.due_ms = out->is.expires_ms = 0;
    return out + 1;
}

static modelled *add_crash(const model *world, const modelled *self, bool may_count, modelled *out)
{
    modelled kept = returned(*self);
    bool counts = may_count && self->is.suspect;
    kept.is.crashes += counts;
    kept.is.suspect = true;
    return add_failure(world, kept,
                       counts && kept.is.crashes >= world->places[self->is.place].max_crashes, out);
}

static modelled *add_attempt(const model *world, const modelled *self, modelled *out)
{
    modelled kept = returned(*self);
    kept.is.suspect = false;
    kept.is.retries++;
    if (self->verdict != ROLLED_BACK || kept.is.retries > 1)
        kept.is.due_ms = world->now_ms + 1 +
                         MIN((int64_t)BACKOFF_MS << MIN(self->is.retries, 8U), MAX_BACKOFF_MS);
    return add_failure(world, kept,
                       self->verdict == FAILED_FOR_GOOD ||
                           kept.is.retries > world->places[self->is.place].max_retries,
                       out);
}

static modelled *add_verdict(const model *world, const modelled *self, modelled *out)
{
    switch (self->verdict) {
    case NO_VERDICT:
        return out;
    case ACKNOWLEDGED:
        *out = gone(*self);
        return out + 1;
    case RELEASED:
        *out = returned(*self);
        return out + 1;
    case ABANDONED:
    case ABANDONED_ALONE:
        return add_crash(world, self, self->verdict == ABANDONED_ALONE, out);
    default:
        return add_attempt(world, self, out);
    }
}

bool model_bulk_applies(const model *world, const modelled *self)
{
    if (!self->selected || self->is.lease || has_expired(world, self))
        return false;
    if (world->bulk == RETRYING)
        return self->is.due_ms != 0 && self->is.retries > 0;
    return world->bulk != REPLAYING || self->is.origin != NOWHERE;
}

static modelled after_bulk(const model *world, modelled self)
{
    facts before = self.is;
    self.selected = false;
    if (before.retries > 0)
        self.is.due_ms = 0;
    if (world->bulk == RETRYING)
        return self;
    if (world->bulk == PURGING)
        return gone(self);
    self = arrived(self, world->bulk == MOVING ? world->bulk_target : before.origin);
    self.moved = world->bulk == MOVING;
    if (world->bulk == REPLAYING)
        self.is.position = before.origin_position;
    if (before.place == STORE)
        self.is.expires_ms = 0;
    if (self.is.place == STORE && self.is.expires_ms == 0)
        self.is.expires_ms = world->now_ms + STORE_KEEPS_MS;
    self.is.origin = NOWHERE;
    self.is.origin_position = 0;
    self.is.retries = self.is.crashes = 0;
    return self;
}

size_t model_successors(const model *world, const modelled *self, modelled out[MAX_SUCCESSORS])
{
    if (self->is.place == NOWHERE)
        return 0;
    modelled *end = add_verdict(world, self, out);
    if (has_expired(world, self)) {
        *end = gone(*self);
        end++->expired = true;
    }
    if (has_passed(world, self->is.due_ms) && self->is.lease) {
        end = add_crash(world, self, true, end);
    } else if (has_passed(world, self->is.due_ms)) {
        *end = *self;
        end++->is.due_ms = 0;
    }
    if (model_bulk_applies(world, self))
        *end++ = after_bulk(world, *self);
    return (size_t)(end - out);
}

static bool is_blocked_by(const model *world, const modelled *self, const modelled *other,
                          unsigned session)
{
    const place_rules *rules = &world->places[self->is.place];
    if (other == self || rules->order == UNORDERED ||
        (rules->order == BY_KEY && (!self->is.key || self->is.key != other->is.key)))
        return false;
    if (other->is.place != self->is.place)
        return rules->holds && other->is.origin == self->is.place;
    if (other->is.lease)
        return !(other->taken && other->session == session);
    return other->is.position < self->is.position;
}

bool model_is_deliverable(const model *world, const modelled *self, unsigned session)
{
    bool deliverable = !self->is.lease && self->is.due_ms == 0 && !has_expired(world, self);
    for (size_t i = 0; deliverable && i < world->now.count; i++)
        deliverable = !is_blocked_by(world, self, &world->now.messages[i], session);
    return deliverable;
}

bool model_must_be_offered(const model *world, const modelled *self)
{
    bool had_expired = self->is.expires_ms != 0 && self->is.expires_ms <= world->latest_ms;
    return !had_expired && model_is_deliverable(world, self, 0);
}

bool model_is_ahead(const modelled *self, const modelled *other)
{
    return self->is.priority != other->is.priority ? self->is.priority > other->is.priority
                                                   : self->is.position < other->is.position;
}

size_t model_depth(const model *world, place where)
{
    size_t depth = 0;
    for (size_t i = 0; i < world->now.count; i++)
        depth += world->now.messages[i].is.place == where;
    return depth;
}

modelled *model_find(state *of, uint64_t id)
{
    for (size_t i = 0; i < of->count; i++) {
        if (of->messages[i].is.id == id)
            return &of->messages[i];
    }
    return NULL;
}

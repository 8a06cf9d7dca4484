-- All that Holdfast keeps in a database. docs/storage-format.md explains it.
create schema if not exists holdfast;

create table holdfast.version (schema bigint not null, format bigint not null);

-- A node's lease covers every journal that it owns.
create table holdfast.nodes (
    id bigint primary key,
    url text not null,
    fingerprint text not null,
    version text not null,
    key bytea not null,
    joined timestamptz not null default clock_timestamp(),
    expires timestamptz not null,
    leaving boolean not null default false,
    seen bigint not null default 0, -- How far it has replayed the system journal.
    schema bigint not null -- So that a node which has slept through an upgrade cannot join.
) with (fillfactor = 10);

-- Nodes that were given up for dead, and have not come back. They are only shown.
create table holdfast.lost (url text primary key, at timestamptz not null);

-- Each batch updates its row here. The spare room lets that happen in place, and needs no vacuum
-- unless a long transaction keeps the old versions.
create table holdfast.journals (
    id bigint generated always as identity primary key,
    path text not null unique,
    salt bigint not null,
    start bigint not null,
    finish bigint not null,
    epoch bigint not null default 0,
    owner bigint references holdfast.nodes on delete set null
) with (fillfactor = 10);

create table holdfast.placements (
    journal bigint primary key references holdfast.journals on delete cascade,
    heir bigint references holdfast.nodes on delete set null,
    moving boolean not null default false,
    followed bigint, -- How far the heir has replayed, once it has caught up.
    fault text, -- Why damage has stopped the journal, while it is at this epoch:
    fault_epoch bigint
) with (fillfactor = 50);

-- A segment is a pair of tables like the two below, so dropping it leaves nothing to vacuum.
create table holdfast.segments (
    id bigint generated always as identity primary key,
    journal bigint not null references holdfast.journals,
    start bigint not null,
    unique (journal, start)
);

-- Records and blobs are cut into pieces that fit a page, and so are written and read without TOAST.
-- A batch's first row has its epoch, and a row with a later piece of its records has 0.
create table holdfast.batches (
    start bigint primary key,
    epoch bigint not null,
    marker bytea not null,
    records bytea not null
);
alter table holdfast.batches alter marker set storage plain, alter records set storage plain;

create table holdfast.blobs (start bigint primary key, bytes bytea not null);
alter table holdfast.blobs alter bytes set storage plain;

-- Gives null unless the journal is still at that epoch.
create function holdfast.add_segment(journal_id bigint, own_epoch bigint) returns bigint
language plpgsql as $$
declare
    added bigint;
    shape text;
begin
    insert into holdfast.segments (journal, start)
    select id, finish from holdfast.journals where id = journal_id and epoch = own_epoch
    for no key update
    returning id into added;
    if added is not null then
        foreach shape in array array['batches', 'blobs'] loop
            execute format('create table holdfast.%s_%s (like holdfast.%1$s including all) '
                           'with (autovacuum_enabled = false)', shape, added);
        end loop;
    end if;
    return added;
end $$;

-- Gives false, and leaves it for another time, while somebody is reading it.
create function holdfast.drop_segment(segment_id bigint) returns boolean
language plpgsql set lock_timeout = '100ms' as $$
begin
    delete from holdfast.segments where id = segment_id;
    if found then
        execute format('drop table if exists holdfast.batches_%s, holdfast.blobs_%1$s', segment_id);
    end if;
    return true;
exception when lock_not_available then
    return false;
end $$;

-- What a repair found lost in a journal whose original it has kept.
create table holdfast.losses (
    journal bigint primary key references holdfast.journals on delete cascade,
    report text not null
);

-- The original gets a new id, so that no node can go on with it.
create function holdfast.replace_journal(place text, draft text, old_finish bigint, kept text,
                                         report text, needs_no_nodes boolean) returns boolean
language plpgsql as $$
declare
    original holdfast.journals;
    keeper bigint;
begin
    select * into original from holdfast.journals where path = place for update;
    if original.finish <> old_finish
       or needs_no_nodes and exists (select from holdfast.nodes where expires > now()) then
        return false;
    end if;
    insert into holdfast.journals (path, salt, start, finish)
    values (kept, coalesce(original.salt, 0), coalesce(original.start, 0),
            coalesce(original.finish, 0))
    returning id into keeper;
    insert into holdfast.losses values (keeper, report);
    update holdfast.segments set journal = keeper where journal = original.id;
    delete from holdfast.journals where id = original.id;
    update holdfast.journals set path = place where path = draft;
    return true;
end $$;

-- Nodes look for changes on a timer too. These only make them look sooner.
create function holdfast.announce() returns trigger language plpgsql as $$
begin
    notify holdfast;
    return null;
end $$;

create trigger come_and_go after insert or delete on holdfast.nodes
for each row execute function holdfast.announce();

create trigger leave after update of leaving on holdfast.nodes
for each row when (old.leaving <> new.leaving) execute function holdfast.announce();

create trigger change_hands after update of owner on holdfast.journals
for each row execute function holdfast.announce();

create trigger replan after update on holdfast.placements
for each row when ((old.heir, old.moving, old.followed is null)
                   is distinct from (new.heir, new.moving, new.followed is null))
execute function holdfast.announce();

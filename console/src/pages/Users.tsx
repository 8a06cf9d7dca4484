import { create, request, segment } from "../api/client";
import { can, me } from "../api/session";
import { ROLES, type Role, type User } from "../api/types";
import { href } from "../lib/router";
import { Dialog, Opens } from "../ui/dialog";
import { Check, Input, REQUIRED, type Values } from "../ui/fields";
import { Badge, Card, Heading } from "../ui/parts";
import { Empty } from "../ui/states";
import { actionsColumn, Listing } from "../ui/Table";

const userPath = (name: string) => `/users/${segment(name)}`;

const patternsOf = (user?: User) => user?.destinations?.join(", ") ?? "";

/** What was left as it stood is not split again: a pattern may have a comma in it. */
function readPatterns(text: string, old?: User): string[] | null {
  if (old && text === patternsOf(old).trim()) return old.destinations;
  const patterns = text.split(/\s*,\s*/).filter(Boolean);
  return patterns.length > 0 ? patterns : null;
}

function UserDialog({ old }: { old?: User }) {
  const roles = (Object.keys(ROLES) as Role[]).filter((role) => role !== "owner" || can("owner"));
  const submit = async (values: Values) => {
    const name = old?.name ?? values.text("name");
    const body = {
      password: values.raw("password") || undefined,
      roles: roles.filter((role) => values.raw(role)),
      destinations: readPatterns(values.text("destinations"), old),
    };
    await (old ? request("PUT", userPath(name), { body }) : create(userPath(name), { body }));
    return `Saved ${name}`;
  };
  return (
    <Dialog title={old ? `Edit ${old.name}` : "New user"} verb="Save" wide submit={submit}>
      {old && (
        <p class="muted">
          Saving signs {old.name === me.value?.name ? "you" : "them"} out everywhere.
        </p>
      )}
      <div class="grid">
        {!old && <Input label="Name" name="name" input={REQUIRED} />}
        <Input
          label={old ? "New password" : "Password"}
          name="password"
          hint={old && "Leave it blank to keep the old one."}
          input={{ type: "password", autocomplete: "new-password", required: !old }}
        />
      </div>
      <fieldset>
        <legend>Roles</legend>
        <div class="grid">
          {roles.map((role) => (
            <Check
              key={role}
              label={role}
              name={role}
              hint={ROLES[role]}
              on={old?.roles.includes(role)}
            />
          ))}
        </div>
      </fieldset>
      <Input
        label="Only these destinations"
        name="destinations"
        initial={patternsOf(old)}
        hint="Patterns with commas between, such as orders*. Leave it blank for all."
      />
    </Dialog>
  );
}

function Actions({ user }: { user: User }) {
  const remove = () => request("DELETE", userPath(user.name)).then(() => `Deleted ${user.name}`);
  const confirmation = (
    <Dialog title={`Delete ${user.name}?`} verb="Delete" danger submit={remove}>
      <p>Their password and tokens stop working at once.</p>
    </Dialog>
  );
  return can("owner") || !user.roles.includes("owner") ? (
    <>
      <Opens dialog={<UserDialog old={user} />}>Edit</Opens>
      <Opens dialog={confirmation}>Delete</Opens>
    </>
  ) : null;
}

export function Users() {
  return (
    <>
      <Heading title="Users">
        <Opens style="primary" dialog={<UserDialog />}>
          New user
        </Opens>
      </Heading>
      <Card>
        <Listing<User>
          path="/users"
          member="users"
          rowKey={(user) => user.name}
          columns={[
            {
              title: "Name",
              cell: ({ name }) => <a href={href(["audit"], { user: name })}>{name}</a>,
            },
            {
              title: "Roles",
              cell: ({ roles }) => (
                <div class="inline">
                  {roles.length === 0 && <Badge tone="warn">Suspended</Badge>}
                  {roles.map((role) => (
                    <Badge key={role}>{role}</Badge>
                  ))}
                </div>
              ),
            },
            {
              title: "Destinations",
              style: "minor",
              cell: ({ destinations }) =>
                destinations?.join(", ") ?? <span class="muted">All</span>,
            },
            actionsColumn((user) => <Actions user={user} />),
          ]}
          empty={<Empty icon="user" title="This tenant has no users yet" />}
        />
      </Card>
    </>
  );
}

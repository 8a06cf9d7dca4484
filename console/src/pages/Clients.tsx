import { request } from "../api/client";
import type { Connection } from "../api/types";
import { age, plural } from "../lib/format";
import { LIVE } from "../lib/resource";
import { Dialog, Opens } from "../ui/dialog";
import { Badge, Card, Count, Heading, QueueLink, Time } from "../ui/parts";
import { Empty } from "../ui/states";
import { actionsColumn, Listing } from "../ui/Table";

function Disconnect({ id, user = "", unsettled }: Connection) {
  const submit = () => request("DELETE", `/connections/${id}`).then(() => `Disconnected ${user}`);
  const dialog = (
    <Dialog title={`Disconnect ${user}?`} verb="Disconnect" danger submit={submit}>
      <p>
        It holds {plural(unsettled, "unsettled message")}, which will be delivered again. The client
        may reconnect.
      </p>
    </Dialog>
  );
  return <Opens dialog={dialog}>Disconnect</Opens>;
}

export function Clients() {
  return (
    <>
      <Heading title="Clients" />
      <Card>
        <Listing<Connection>
          path="/connections"
          member="connections"
          {...LIVE}
          rowKey={(client) => client.id}
          columns={[
            {
              title: "Client",
              cell: ({ user, clientId, via, peer, started }) => (
                <>
                  <b>{user}</b> {clientId} {!started && <Badge>Not started</Badge>}
                  <small class="clamp">
                    {via} from {peer}
                  </small>
                </>
              ),
            },
            {
              title: "Consumes",
              style: "minor",
              cell: ({ queues }) => (
                <div class="inline">
                  {queues.map((name) => (
                    <QueueLink key={name} name={name} />
                  ))}
                </div>
              ),
            },
            {
              title: "Unsettled",
              style: "number",
              cell: ({ unsettled, oldestUnsettledAt }) => (
                <>
                  <Count of={unsettled} />
                  {oldestUnsettledAt && <small class="clamp">for {age(oldestUnsettledAt)}</small>}
                </>
              ),
            },
            { title: "Sent", style: "number minor", cell: (row) => <Count of={row.sent} /> },
            {
              title: "Received",
              style: "number minor",
              cell: (row) => <Count of={row.delivered} />,
            },
            {
              title: "Connected",
              style: "number minor",
              cell: (row) => <Time at={row.openedAt} />,
            },
            actionsColumn((client) => <Disconnect {...client} />),
          ]}
          empty={
            <Empty icon="client" title="No client is connected">
              Clients that keep a session, as JMS and AMQP clients do, show up here.
            </Empty>
          }
        />
      </Card>
    </>
  );
}

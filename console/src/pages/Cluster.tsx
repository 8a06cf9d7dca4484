import { get } from "../api/client";
import type { Cluster, ClusterNode, LostNode, Placement } from "../api/types";
import { size } from "../lib/format";
import { LIVE, useResource } from "../lib/resource";
import { Badge, Card, Count, Heading, Time } from "../ui/parts";
import { Loaded } from "../ui/states";
import { InPages, Table } from "../ui/Table";

function Database({ isReplicated }: { isReplicated: boolean }) {
  const badge = isReplicated ? (
    <Badge tone="good">Synchronous standby</Badge>
  ) : (
    <Badge tone="warn">No synchronous standby</Badge>
  );
  return (
    <Card title="Database" aside={badge}>
      <p class="note">
        {isReplicated
          ? "A message is confirmed only when two PostgreSQL servers have it."
          : "If the database's disk is lost, or it fails over to a replica, confirmed messages " +
            "can be lost. Losing a node loses nothing."}
      </p>
    </Card>
  );
}

function NodeState({ node }: { node: ClusterNode | LostNode }) {
  if ("lostAt" in node) return <Badge tone="bad">Lost</Badge>;
  return node.leaving ? <Badge tone="warn">Leaving</Badge> : <Badge tone="good">Up</Badge>;
}

function Nodes({ self, nodes, lost, tenants }: Cluster) {
  const held = (role: "owner" | "standby", url: string) => (
    <Count of={tenants.filter((tenant) => tenant[role] === url).length} />
  );
  return (
    <Card title="Nodes">
      <Table<ClusterNode | LostNode>
        rows={[...lost, ...nodes]}
        rowKey={({ url }) => url}
        columns={[
          {
            title: "Node",
            style: "wide",
            cell: ({ url }) => (
              <>
                {url} {url === self && <Badge>This one</Badge>}
              </>
            ),
          },
          { title: "State", cell: (node) => <NodeState node={node} /> },
          { title: "Version", style: "minor", cell: (node) => "version" in node && node.version },
          { title: "Owns", style: "number minor", cell: ({ url }) => held("owner", url) },
          { title: "Standby for", style: "number minor", cell: ({ url }) => held("standby", url) },
          {
            title: "Since",
            style: "number minor",
            cell: (node) => <Time at={"lostAt" in node ? node.lostAt : node.joinedAt} />,
          },
        ]}
      />
    </Card>
  );
}

const urgency = ({ fault, owner, standby }: Placement) => (fault || !owner ? 2 : standby ? 0 : 1);

function Tenants({ rows }: { rows: Placement[] }) {
  return (
    <Table
      rows={rows}
      rowKey={({ name }) => name}
      columns={[
        {
          title: "Tenant",
          cell: ({ name, fault }) => (
            <>
              <b>{name}</b> {fault && <Badge tone="bad">Stopped</Badge>}
              {fault && <small class="clamp">{fault}</small>}
            </>
          ),
        },
        { title: "Owner", cell: ({ owner }) => owner ?? <Badge tone="bad">None</Badge> },
        { title: "Standby", cell: ({ standby }) => standby ?? <Badge tone="warn">None</Badge> },
        {
          title: "Lag",
          style: "number",
          cell: ({ lagBytes }) => (lagBytes === null ? "–" : size(lagBytes)),
        },
      ]}
    />
  );
}

export function ClusterPage() {
  const resource = useResource([], (signal) => get<Cluster>("/cluster", {}, signal), LIVE);
  return (
    <>
      <Heading
        title="Cluster"
        below="A tenant is served by its owner. Its standby follows it, and is ready to take over."
      />
      <Loaded from={resource}>
        {(cluster) => (
          <div class="stack">
            <Database isReplicated={cluster.database?.synchronousStandby === true} />
            <Nodes {...cluster} />
            <Card title="Tenants">
              <InPages rows={[...cluster.tenants].sort((a, b) => urgency(b) - urgency(a))}>
                {(rows) => <Tenants rows={rows} />}
              </InPages>
            </Card>
          </div>
        )}
      </Loaded>
    </>
  );
}

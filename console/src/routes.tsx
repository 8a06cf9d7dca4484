/** The pages: where each is, who sees it, and whether the menu has it. */
import type { VNode } from "preact";
import { can, canBrowse, canManage, isCluster } from "./api/session";
import { Alerts } from "./pages/Alerts";
import { Audit } from "./pages/Audit";
import { Clients } from "./pages/Clients";
import { ClusterPage } from "./pages/Cluster";
import { DeadLetters } from "./pages/DeadLetters";
import { DestinationPage } from "./pages/Destination";
import { Destinations } from "./pages/Destinations";
import { Listeners } from "./pages/Listeners";
import { MessagePage } from "./pages/Message";
import { OverviewPage, Welcome } from "./pages/Overview";
import { Search } from "./pages/Search";
import { Subscriptions } from "./pages/Subscriptions";
import { TopicPage, Topics } from "./pages/Topics";
import { Users } from "./pages/Users";
import type { IconName } from "./ui/Icon";
import { Card, Heading } from "./ui/parts";
import { Empty } from "./ui/states";

interface Section {
  at: string;
  menu?: [label: string, icon: IconName];
  allowed: () => boolean;
  index?: () => VNode;
  item?: (name: string) => VNode;
  /** Where that differs from who may see the index. */
  itemAllowed?: () => boolean;
  /** Unless it always does. */
  exists?: () => boolean;
}

const canRead = () => can("read");
const isAdmin = () => can("admin");

// prettier-ignore
export const SECTIONS: Section[] = [
  { at: "", menu: ["Overview", "overview"], allowed: () => true,
    index: () => (canRead() ? <OverviewPage /> : <Welcome />) },
  { at: "alerts", menu: ["Alerts", "alert"], allowed: canRead, index: () => <Alerts /> },
  { at: "dead-letters", menu: ["Dead letters", "dead"], allowed: canRead,
    index: () => <DeadLetters /> },
  { at: "queues", menu: ["Queues", "queue"], allowed: canRead, itemAllowed: canBrowse,
    index: () => <Destinations kind="queue" />,
    item: (name) => <DestinationPage place={{ kind: "queue", name }} /> },
  { at: "topics", menu: ["Topics", "topic"], allowed: canRead, index: () => <Topics />,
    item: (name) => <TopicPage name={name} /> },
  { at: "subscriptions", menu: ["Subscriptions", "subscription"], allowed: canRead,
    index: () => <Subscriptions /> },
  { at: "stores", menu: ["Stores", "store"], allowed: canRead, itemAllowed: canBrowse,
    index: () => <Destinations kind="store" />,
    item: (name) => <DestinationPage place={{ kind: "store", name }} /> },
  { at: "listeners", menu: ["Listeners", "listener"], allowed: isAdmin, index: () => <Listeners /> },
  { at: "clients", menu: ["Clients", "client"], allowed: canManage, index: () => <Clients /> },
  { at: "users", menu: ["Users", "user"], allowed: canManage, index: () => <Users /> },
  { at: "audit", menu: ["Audit", "audit"], allowed: isAdmin, index: () => <Audit /> },
  { at: "cluster", menu: ["Cluster", "cluster"], allowed: canRead, exists: isCluster,
    index: () => <ClusterPage /> },
  { at: "search", allowed: canBrowse, index: () => <Search /> },
  { at: "messages", allowed: canBrowse, item: (id) => <MessagePage id={id} /> },
];

function DeadEnd({ title, reason }: { title: string; reason: string }) {
  return (
    <>
      <Heading title={title} />
      <Card>
        <Empty icon="alert" title={reason}>
          <a href="#/">Go to the overview</a>
        </Empty>
      </Card>
    </>
  );
}

export function pageAt([at = "", ...rest]: string[]): VNode {
  const section = SECTIONS.find((each) => each.at === at && each.exists?.() !== false);
  const page = rest.length > 0 ? section?.item?.(rest.join("/")) : section?.index?.();
  if (!section || !page) return <DeadEnd title="Not found" reason="There is no such page" />;
  const allowed = (rest.length > 0 && section.itemAllowed) || section.allowed;
  return allowed() ? (
    page
  ) : (
    <DeadEnd title="Not allowed" reason="Your roles do not cover this page" />
  );
}

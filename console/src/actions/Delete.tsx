/** Deleting something that holds messages. What would be lost is counted until the last moment. */
import { plural } from "../lib/format";
import { LIVE, useResource } from "../lib/resource";
import { Dialog } from "../ui/dialog";
import { Loaded } from "../ui/states";

export interface Deletion {
  /** A sentence or two. */
  effect: string;
  /** How many messages, for the button to say. */
  lost?: number;
  carryOut: () => Promise<unknown>;
}

interface Props {
  name: string;
  plan: (signal: AbortSignal) => Promise<Deletion>;
}

export function DeleteDialog({ name, plan }: Props) {
  const planned = useResource([], plan, LIVE);
  const { data, error } = planned;
  const submit = async () => {
    await data?.carryOut();
    return `Deleted ${name}`;
  };
  return (
    <Dialog
      title={`Delete ${name}?`}
      verb={data?.lost ? `Delete it and ${plural(data.lost, "message")}` : "Delete"}
      danger
      disabled={!data || error !== undefined}
      submit={submit}
    >
      <Loaded from={planned}>{({ effect }) => <p>{effect}</p>}</Loaded>
    </Dialog>
  );
}

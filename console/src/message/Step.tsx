import type { ComponentChildren } from "preact";
import { Time, type Tone } from "../ui/parts";

interface StepProps {
  tone: Tone;
  at?: number;
  title: ComponentChildren;
  detail?: ComponentChildren;
}

/** One item of a timeline. */
export function Step({ tone, at, title, detail }: StepProps) {
  return (
    <li class={tone}>
      <div>
        <span>{title}</span>
        {at !== undefined && <Time at={at} exact />}
      </div>
      {detail}
    </li>
  );
}

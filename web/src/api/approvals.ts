import type { Approval } from '../generated/api';
import { createStore, useStore } from '../lib/store';
import { collect } from './client';
import { useLoad } from './query';

const pending = createStore(0);

/** Whoever has a newer list than the last poll's brings the count up to date with it. */
export function reportApprovals(approvals: Approval[]): void {
  pending.set(approvals.filter(({ state }) => state === 'pending').length);
}

export const usePendingApprovals = () => useStore(pending);

/** It polls, because following the list would make calls wait for an answer that nobody is about to give. */
export function useApprovalsPoll(): void {
  const load = async (signal: AbortSignal) => {
    const [list] = await collect('ApprovalService/ListApprovals', {}, signal);
    reportApprovals(list?.approvals ?? []);
  };
  useLoad('approvals', load, { pollMs: 4000 });
}

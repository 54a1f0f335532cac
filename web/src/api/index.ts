export type * from '../generated/api';
export { reportApprovals, usePendingApprovals } from './approvals';
export { call, collect, stream, type Init, type RequestOf } from './client';
export { ApiError, toApiError } from './error';
export { useLive, type Live, type LiveState } from './live';
export { useLoad, useQuery, type Query } from './query';
export { useServers, type Servers } from './servers';
export { useOffersSignOn, useUser } from './session';

import type { ServerStatus } from '../api';
import { formatNumber } from '../lib';
import { RiskBadge } from './badge';

/** From the mildest to the gravest. */
export const riskClasses = ['read', 'write', 'destructive', 'message', 'money', 'exec'];

export function RiskCounts({ risks }: Pick<ServerStatus, 'risks'>) {
  return (
    <div class="row risk-counts">
      {riskClasses
        .filter((risk) => risks[risk])
        .map((risk) => (
          <span key={risk} class="nowrap">
            {formatNumber(risks[risk] ?? 0)} <RiskBadge value={risk} />
          </span>
        ))}
    </div>
  );
}

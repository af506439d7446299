local status = obj.status or {}
local progress = {}
for _, condition in ipairs(status.conditions or {}) do
  if condition.type == "Progressing" then
    progress = condition
  end
end

if obj.spec.paused then
  return {status = "Suspended", message = "The Deployment is paused"}
end
if (status.observedGeneration or 0) < (obj.metadata.generation or 0) then
  return {status = "Progressing", message = "The latest change has not been observed yet"}
end
if progress.reason == "ProgressDeadlineExceeded" then
  return {status = "Degraded", message = progress.message}
end
if progress.reason == "ReleasePaused" then
  return {status = "Suspended", message = progress.message}
end

-- A release by Evenkeel can go on after every pod is new, for an analysis.
local gated = (obj.metadata.annotations or {})["status.evenkeel.dev/gate"] ~= nil
if gated and progress.reason == "ReplicaSetUpdated" then
  return {status = "Progressing", message = progress.message}
end

local wanted, running = obj.spec.replicas or 1, status.replicas or 0
local updated, available = status.updatedReplicas or 0, status.availableReplicas or 0
if updated < wanted or updated < running or available < updated then
  local counts = wanted .. " pods wanted, " .. running .. " running, " .. updated .. " updated, " .. available .. " available"
  return {status = "Progressing", message = counts}
end
return {status = "Healthy"}

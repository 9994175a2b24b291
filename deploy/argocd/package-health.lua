-- Argo CD's health of a Package: see docs/tasks/argo-cd.md.
local status = obj.status or {}
if status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "meshhooks has not seen this generation yet." }
end

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local message = (conditions.Ready or {}).message

if status.phase == "Failed" then
  return { status = "Degraded", message = message }
end
if (conditions.Ready or {}).reason == "Released" then
  return { status = "Suspended", message = message }
end
if status.phase ~= "Ready" then
  return { status = "Progressing", message = message }
end
-- Not Degraded: the Service may come in a later sync wave, which waits for this Package's health.
if (conditions.Resolved or {}).status == "False" then
  message = conditions.Resolved.message
end
return { status = "Healthy", message = message }

"""DataLoaders for datasets' health, and for the details of incidents."""

from loaders.base import batch_loader

HealthByDatasetLoader = batch_loader(lambda services: services.monitors.health.of)
AffectedByIncidentLoader = batch_loader(lambda services: services.monitors.incidents.affected)
OwnersByIncidentLoader = batch_loader(lambda services: services.monitors.incidents.owners)
DueTimeByMonitorLoader = batch_loader(lambda services: services.monitors.evidence.due_times)
RunByRowIdLoader = batch_loader(lambda services: services.monitors.evidence.runs)
RunByWriteLoader = batch_loader(lambda services: services.monitors.evidence.runs_of_writes)
ShownWriteLoader = batch_loader(lambda services: services.monitors.evidence.writes)
VolumeByWriteLoader = batch_loader(lambda services: services.monitors.evidence.volumes)

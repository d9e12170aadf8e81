"""DataLoaders for column profiles."""

from loaders.base import batch_loader

ProfileByTableLoader = batch_loader(lambda services: services.profiles.results.find)
ProfilesByTableLoader = batch_loader(lambda services: services.profiles.results.pages)
ColumnsByProfileLoader = batch_loader(lambda services: services.profiles.results.columns)
ProfileByColumnLoader = batch_loader(lambda services: services.profiles.results.latest_of_columns)
ProfileScheduleByTableLoader = batch_loader(lambda services: services.profiles.schedules.of)

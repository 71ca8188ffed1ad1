from .errors import ConvergenceError as ConvergenceError
from .errors import DataError as DataError
from .errors import Error as Error
from .errors import FailedGroupsWarning as FailedGroupsWarning
from .errors import ModelError as ModelError
from .errors import NoMaximumError as NoMaximumError
from .errors import NotIdentifiedError as NotIdentifiedError

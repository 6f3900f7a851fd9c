"""What `import spinglass` offers."""

from ._bars import show_progress as show_progress
from ._bernoulli import BernoulliRBM as BernoulliRBM
from ._estimator import load as load
from ._nade import NADE as NADE
from ._nade import Imputer as Imputer
from ._report import Report as Report
from ._supervised import Classifier as Classifier
from ._supervised import Regressor as Regressor
from ._unsupervised import DBM as DBM
from ._unsupervised import DBN as DBN
from ._unsupervised import RBM as RBM
from ._unsupervised import Autoencoder as Autoencoder
from ._unsupervised import BeliefNet as BeliefNet
from ._unsupervised import BoltzmannMachine as BoltzmannMachine

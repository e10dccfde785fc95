"""A topic model as a step of a scikit-learn pipeline."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import NotFittedError

from dtopics import cluster
from dtopics.corpus.build import prepare
from dtopics.errors import InputError
from dtopics.readers.frames import text_columns
from dtopics.settings import Inferring, Preparing, Sampling, Training


class TopicTransformer(TransformerMixin, BaseEstimator):
    """Texts in one language to θ, with a column per shown topic. `TopicModel.transformer` makes it.

    A fitted `model` is used as it is, in clones too, so `fit` has nothing to do. A model that is
    not fitted is trained on the texts that `fit` is given, so a grid search can vary its settings.

    Parameters
    ----------
    sweeps
        Passes over each new text.
    training_sweeps, min_count
        For training, as `sweeps` in `TopicModel.fit` and `min_count` in `prepare`.
    """

    def __init__(
        self,
        model: Any,
        lang: str,
        sweeps: int = Inferring.sweeps,
        training_sweeps: int | str = Training.sweeps,
        min_count: int = Preparing.min_count,
        workers: int | None = None,
    ) -> None:
        self.model, self.lang, self.sweeps, self.workers = model, lang, sweeps, workers
        self.training_sweeps, self.min_count = training_sweeps, min_count

    def fit(self, X: Any, y: Any = None) -> "TopicTransformer":
        if self.model.__sklearn_is_fitted__():
            self.model_ = self._trained()
            return self
        texts = list(X) if isinstance(X, Iterator) else _texts(X)
        text_columns({self.lang: texts}, "X")
        with cluster.connect(None, self.workers) as client:
            table = pd.DataFrame({self.lang: list(texts)})
            corpus = prepare(table, [self.lang], min_count=self.min_count, client=client)
            self.model_ = clone(self.model).fit(corpus, self.training_sweeps, client=client)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        texts = list(X) if isinstance(X, Iterator) else X
        return self.fit(texts).transform(texts)

    def transform(self, X: Any) -> np.ndarray:
        model = self._trained()
        theta = model.transform(_texts(X), self.lang, sweeps=self.sweeps, workers=self.workers)
        return np.ascontiguousarray(model._fitted.names.fold(theta))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = self._trained()._fitted.names
        return np.array(list(map(names.heading, names.shown)), object)

    def __sklearn_is_fitted__(self) -> bool:
        return self.model.__sklearn_is_fitted__() or hasattr(self, "model_")

    def __sklearn_clone__(self) -> "TopicTransformer":
        made = type(self)(**self.get_params(deep=False) | {"model": copy.copy(self.model)})
        if hasattr(self, "_sklearn_output_config"):  # what `set_output` keeps
            made._sklearn_output_config = dict(self._sklearn_output_config)
        return made

    def _trained(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("The model is not fitted. Call fit with some texts first.")
        if not self.model.__sklearn_is_fitted__():
            return self.model_
        trained = vars(self.model._fitted.sampling)
        for name, value in vars(Sampling.of(**self.model.get_params())).items():
            # A small corpus lowers `partitions`.
            if name != "partitions" and value not in (None, trained[name]):
                raise InputError(
                    f"The model was trained with {name} = {trained[name]}, and cannot change to "
                    f"{value}. Search over fitted models, or over one that is not fitted."
                )
        return self.model


def _texts(given: Any) -> Any:
    """A `ColumnTransformer` gives a table of one column."""
    return np.asarray(given)[:, 0] if getattr(given, "shape", ())[1:] == (1,) else given

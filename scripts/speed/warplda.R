# WarpLDA for training.py. Its public method would infer θ too, so this calls the sweeps alone.
# Arguments: a Matrix Market file of documents by words, K, and the sweeps at which to report.
arguments <- commandArgs(trailingOnly = TRUE)
counts <- as(Matrix::readMM(arguments[1]) * 1, "RsparseMatrix")
colnames(counts) <- seq_len(ncol(counts))
k <- as.integer(arguments[2])

model <- text2vec::LDA$new(k, doc_topic_prior = 1 / k, topic_word_prior = 0.01)
inner <- model$.__enclos_env__$private
inner$ptr <- text2vec:::warplda_create(k, 1 / k, 0.01)
inner$init_model_dtm(counts, inner$ptr)
inner$vocabulary <- colnames(counts)

done <- seconds <- 0
for (mark in as.integer(arguments[-(1:2)])) {
  seconds <- seconds + system.time(for (sweep in seq_len(mark - done)) {
    inner$run_iter_doc(TRUE, inner$ptr)
    inner$run_iter_word(TRUE, inner$ptr)
  })[["elapsed"]]
  done <- mark
  writeBin(as.integer(inner$get_topic_word_count()), paste0(arguments[1], ".", mark))
  cat(seconds, "\n")
}

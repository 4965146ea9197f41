select timezone from dataset_state;

"""The pretrained model: musicnn, by Pons and Serra. Users add its weights; none are kept here."""

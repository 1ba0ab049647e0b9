<?php
namespace local_bedeltest;

/** Loading this class is a fatal error that cannot be caught: it lacks count(). */
class fatal extends \core_external\external_api implements \Countable {
}

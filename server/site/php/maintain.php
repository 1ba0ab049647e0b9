<?php
// Keeps Bedel's services right while the server runs. It creates and enables nothing.

return bedel_steps($input['apply'], function () use ($input) {
    $services = bedel::services();
    foreach ($input['services'] as $wanted) {
        if (isset($services[$wanted['setting']])) {
            bedel_maintain_service($services[$wanted['setting']], $wanted['functions']);
        }
    }
    bedel::withdraw(bedel::leftovers());
});
